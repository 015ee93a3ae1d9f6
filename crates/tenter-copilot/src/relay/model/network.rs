//! Sends model requests with the proxy and the certificates that the runtime would have used.

use std::error::Error as _;
use std::sync::{Arc, OnceLock};

use reqwest::{Client, Method, NoProxy, Proxy, Response};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;
use serde_json::Value;
use tenter_wire::text;

use crate::Runtime;

/// These describe one connection or the body's old length. No encoding is offered, since the
/// runtime expects the response decoded.
const NOT_FORWARDED: &[&str] =
    &["accept-encoding", "connection", "content-length", "host", "transfer-encoding"];

/// Each names a PEM file with more authorities to trust.
const CERTIFICATE_FILES: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CURL_CA_BUNDLE"];

pub(super) struct Network {
    /// Its environment holds the settings. In the library that may differ from this process's.
    runtime: Runtime,
    client: OnceLock<Result<Client, String>>,
}

impl Network {
    pub(super) fn like(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), client: OnceLock::new() }
    }

    /// Reads the certificates in the background, so that the first request does not wait for that.
    pub(super) fn prepare(self: &Arc<Self>) {
        if self.client.get().is_none() {
            let this = self.clone();
            tokio::task::spawn_blocking(move || this.client().is_ok());
        }
    }

    /// `head` is the parameters of `llmInference.httpRequestStart`.
    pub(super) async fn send(&self, head: &Value, body: Vec<u8>) -> Result<Response, String> {
        let method = Method::try_from(text(&head["method"])).map_err(|error| error.to_string())?;
        let mut request = self.client()?.request(method, text(&head["url"])).body(body);
        for (name, values) in head["headers"].as_object().into_iter().flatten() {
            if !NOT_FORWARDED.contains(&name.to_ascii_lowercase().as_str()) {
                for value in values.as_array().into_iter().flatten() {
                    request = request.header(name, text(value));
                }
            }
        }
        request.send().await.map_err(explain)
    }

    fn client(&self) -> Result<&Client, String> {
        let build = || {
            let tls = self.tls().map_err(|error| error.to_string())?;
            let mut client = Client::builder().tls_backend_preconfigured(tls).no_proxy();
            let exceptions = self.setting("NO_PROXY").and_then(|list| NoProxy::from_string(&list));
            let proxies = [
                self.setting("HTTP_PROXY").map(Proxy::http),
                self.setting("HTTPS_PROXY").map(Proxy::https),
            ];
            for proxy in proxies.into_iter().flatten() {
                let proxy = proxy.map_err(|_| "HTTP_PROXY or HTTPS_PROXY is not a URL")?;
                client = client.proxy(proxy.no_proxy(exceptions.clone()));
            }
            client.build().map_err(explain)
        };
        self.client.get_or_init(build).as_ref().map_err(String::clone)
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.runtime.variable(name).or_else(|| self.runtime.variable(&name.to_ascii_lowercase()))
    }

    /// Its own configuration, so that the program's choice of a default provider stays free.
    fn tls(&self) -> Result<ClientConfig, rustls::Error> {
        #[expect(deprecated, reason = "the other provider needs CMake or NASM on some platforms")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let files = CERTIFICATE_FILES.iter().filter_map(|name| self.runtime.variable(name));
        // Mozilla's authorities are built in, since a small container image has none of its own.
        let built_in = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned();
        let roots = built_in.chain(files.flat_map(|path| certificates(&path)));
        let verifier = Verifier::new_with_extra_roots(roots, provider.clone())?;
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        // This is how rustls takes any verifier but its own. Certificates are checked in full.
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(builder.with_no_client_auth())
    }
}

fn certificates(path: &str) -> Vec<CertificateDer<'static>> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    found.inspect_err(|error| tracing::warn!("{path} is ignored: {error}")).unwrap_or_default()
}

/// The error with its causes, and without the URL, which may hold a key.
pub(super) fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
