//! The `OTEL_*` variables that say where traces go.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::Error;
use crate::tls::TlsFiles;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const SHORTEST_KEY: usize = 8;
const SERVICE_NAME: &str = "service.name";

#[derive(Debug)]
pub(super) struct Settings {
    pub(super) endpoint: Url,
    pub(super) headers: HeaderMap,
    pub(super) timeout: Duration,
    pub(super) tls: TlsFiles,
    pub(super) resource: Vec<(String, String)>,
}

impl Settings {
    pub(super) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let general = |name: &str| variable(&format!("OTEL_EXPORTER_OTLP_{name}"));
        let option = |name: &str| general(&format!("TRACES_{name}")).or_else(|| general(name));
        if option("PROTOCOL").is_some_and(|name| !name.eq_ignore_ascii_case("http/protobuf")) {
            return Err(unusable("PROTOCOL", "tenter speaks http/protobuf, usually on port 4318"));
        }
        let endpoint = match general("TRACES_ENDPOINT") {
            Some(whole) => web_address(&whole),
            None => traces_below(general("ENDPOINT").as_deref().unwrap_or(DEFAULT_ENDPOINT)),
        };
        let timeout = option("TIMEOUT").map(|text| text.parse().map(Duration::from_millis));
        let timeout = timeout.transpose().map_err(|_| unusable("TIMEOUT", "write milliseconds"))?;
        Ok(Self {
            endpoint: endpoint.ok_or_else(|| unusable("ENDPOINT", "write an http or https URL"))?,
            headers: headers(&option("HEADERS").unwrap_or_default())
                .ok_or_else(|| unusable("HEADERS", "write name=value,name=value"))?,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            tls: TlsFiles {
                authority: option("CERTIFICATE"),
                certificate: option("CLIENT_CERTIFICATE"),
                key: option("CLIENT_KEY"),
                ..TlsFiles::default()
            },
            resource: resource(&variable)?,
        })
    }

    /// The words of the headers and the query that are long enough to be keys.
    pub(super) fn possible_keys(&self) -> Vec<String> {
        let headers = self.headers.values().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let values = headers.chain(self.endpoint.query_pairs().map(|(_, value)| value));
        let words = values.flat_map(|value| Vec::from_iter(value.split(' ').map(str::to_owned)));
        words.filter(|word| word.len() >= SHORTEST_KEY).collect()
    }
}

fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn traces_below(base: &str) -> Option<Url> {
    let mut url = web_address(base)?;
    url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    Some(url)
}

fn resource(variable: impl Fn(&str) -> Option<String>) -> Result<Vec<(String, String)>, Error> {
    let attributes = pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default());
    let mut attributes = attributes.ok_or_else(|| {
        Error::Setting(
            "OTEL_RESOURCE_ATTRIBUTES cannot be used: write name=value,name=value".into(),
        )
    })?;
    let listed = attributes.extract_if(.., |(name, _)| name == SERVICE_NAME).last();
    let service = variable("OTEL_SERVICE_NAME").or(listed.map(|(_, service)| service));
    attributes.push((SERVICE_NAME.to_owned(), service.unwrap_or_else(|| "tenter".to_owned())));
    Ok(attributes)
}

fn headers(list: &str) -> Option<HeaderMap> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    pairs(list)?.into_iter().map(header).collect()
}

fn pairs(list: &str) -> Option<Vec<(String, String)>> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pair = |pair: &str| pair.split_once('=').map(|(name, value)| (decode(name), decode(value)));
    list.split(',').filter(|pair| !pair.trim().is_empty()).map(pair).collect()
}

/// The value is not quoted, since it may hold a key.
fn unusable(option: &str, help: &str) -> Error {
    Error::Setting(format!("OTEL_EXPORTER_OTLP_{option} cannot be used: {help}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Settings, Error> {
        Settings::read(|name| {
            let found = variables.iter().find(|(suffix, _)| name == format!("OTEL_{suffix}"));
            found.map(|(_, value)| (*value).to_owned())
        })
    }

    #[test]
    fn only_the_general_endpoint_gets_the_path_of_traces() {
        let general = ("EXPORTER_OTLP_ENDPOINT", "https://example.com/otel/");
        let traces = ("EXPORTER_OTLP_TRACES_ENDPOINT", "https://example.com/in");
        let endpoint = |variables: &[_]| read(variables).unwrap().endpoint.to_string();
        assert_eq!(endpoint(&[]), "http://localhost:4318/v1/traces");
        assert_eq!(endpoint(&[general]), "https://example.com/otel/v1/traces");
        assert_eq!(endpoint(&[general, traces]), "https://example.com/in");
        let with_query = ("EXPORTER_OTLP_ENDPOINT", "https://example.com?k=1/");
        assert_eq!(endpoint(&[with_query]), "https://example.com/v1/traces?k=1/");
    }

    #[test]
    fn the_service_name_wins_over_the_attribute() {
        let listed = ("RESOURCE_ATTRIBUTES", "service.name=listed, team = a%2Cb,");
        let settings = read(&[listed, ("SERVICE_NAME", "named")]).unwrap();
        let expected = [("team", "a,b"), ("service.name", "named")];
        assert_eq!(settings.resource, expected.map(|(name, value)| (name.into(), value.into())));
    }

    #[test]
    fn a_bad_value_is_named_and_not_quoted() {
        for option in ["PROTOCOL", "ENDPOINT", "HEADERS", "TIMEOUT"] {
            let error = read(&[(&format!("EXPORTER_OTLP_{option}"), "sesame")]).unwrap_err();
            let error = error.to_string();
            assert!(error.contains(option) && !error.contains("sesame"), "{error}");
        }
    }
}
