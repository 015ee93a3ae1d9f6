//! With no policy, the relay sends the model requests itself, and masks them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tenter_testkit::{Application, Gate, ScriptedModel, Seen, Step};

use crate::rig::{
    Rig, Running, TENTER, eventually, fake_token, holds_piece_of_token, print, start,
};

const OPT_OUT: &str = "masking.strict = false";

/// A tool whose failure quotes the token, and a background command that prints it.
fn rig_with_open_routes() -> Rig {
    let rig = Rig::new([]);
    fs::write(rig.file("notes.txt"), format!("in the background {}\n", fake_token())).unwrap();
    fs::write(rig.file("AGENTS.md"), format!("in the instructions {}\n", fake_token())).unwrap();
    rig.model.extend([Step::tool("view", json!({"path": rig.file(&fake_token())}))]);
    rig.model.extend(Step::in_background("cat notes.txt", rig.sandbox.project()));
    rig
}

#[track_caller]
fn assert_every_route_is_closed(rig: &Rig, application: &Application) {
    rig.create(application);
    application.ask("s", "go").unwrap();
    assert!(
        ["does not exist", "in the background", "in the instructions"]
            .iter()
            .all(|text| rig.model.saw(text))
    );
    for message in rig
        .model
        .requests()
        .iter()
        .flat_map(|request| request["messages"].as_array().unwrap().clone())
    {
        // The scripted model itself named the token in its first call, and its own words stay.
        let is_its_first_call = message["tool_calls"][0]["function"]["name"] == "view";
        assert_eq!(holds_piece_of_token(&message.to_string()), is_its_first_call, "{message}");
    }
}

#[test]
fn no_route_is_left_on_stdio() {
    let rig = rig_with_open_routes();
    let (application, _relay) = rig.on_stdio();
    assert_every_route_is_closed(&rig, &application);
}

#[test]
fn no_route_is_left_on_tcp_after_the_first_application_has_gone() {
    let rig = rig_with_open_routes();
    let (port, _relay) = rig.on_tcp();
    let first = Application::on_tcp(port).unwrap();
    // It offers to send the model requests, which falls to the relay once it has gone.
    first.call("llmInference.setProvider", &json!({})).unwrap();
    first.call("session.create", &rig.options("first")).unwrap();
    first.hang_up();
    assert_eq!(first.reply_to(&Value::Null), None, "the relay closes its side too");
    assert_every_route_is_closed(&rig, &Application::on_tcp(port).unwrap());
}

#[test]
fn a_turn_goes_on_when_the_application_that_sends_its_request_goes() {
    for has_begun_to_answer in [false, true] {
        let rig = Rig::new([Step::text("sent by the relay")]);
        let (port, _relay) = rig.on_tcp();
        let mut sender = TcpStream::connect(("127.0.0.1", port)).unwrap();
        sender.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut heard = BufReader::new(sender.try_clone().unwrap());
        let mut call = |id: &str, method: &str, params: Value| {
            let body = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            let body = body.to_string();
            write!(sender, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        };
        call("offer", "llmInference.setProvider", json!({}));
        read_until(&mut heard, |message| message["id"] == "offer");

        let application = Application::on_tcp(port).unwrap();
        rig.create(&application);
        application.call("session.send", &json!({"sessionId": "s", "prompt": "go"})).unwrap();
        let last_chunk = read_until(&mut heard, |message| message["params"]["end"] == true);
        if has_begun_to_answer {
            let id = &last_chunk["params"]["requestId"];
            let head = json!({"requestId": id, "status": 200, "headers": {}});
            call("head", "llmInference.httpResponseStart", head);
            let reply = read_until(&mut heard, |message| message["id"] == "head");
            assert_eq!(reply["result"]["accepted"], true, "{reply}");
        }
        assert!(rig.model.requests().is_empty());
        drop((sender, heard));
        assert!(application.wait_for("s", |seen| !seen.data("session.idle").is_empty()));
        let seen = application.seen("s");
        assert!(seen.carrying("sent by the relay").contains(&"assistant.message"), "{seen:?}");
    }
}

/// Skips messages, without answering them, up to the one that is wanted.
fn read_until(stream: &mut impl BufRead, is_wanted: impl Fn(&Value) -> bool) -> Value {
    loop {
        let header: Vec<String> = stream.lines().take(2).map(Result::unwrap).collect();
        let mut body = vec![0; header[0].trim_start_matches("Content-Length: ").parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        let message = serde_json::from_slice(&body).unwrap();
        if is_wanted(&message) {
            return message;
        }
    }
}

#[test]
fn a_policy_that_appears_after_the_first_session_is_covered() {
    for first_policy in [OPT_OUT, "masking.enabled = false"] {
        let rig = rig_with_open_routes().with_policy(first_policy);
        let (application, _relay) = rig.on_stdio();
        application.call("session.create", &rig.options("first")).unwrap();
        let rig = rig.with_policy("");
        assert_every_route_is_closed(&rig, &application);

        let masked = rig.model.requests().len();
        application.ask("first", "go").unwrap();
        assert!(rig.model.requests()[masked].to_string().contains(&fake_token()));
    }
}

/// The answer's first word arrives while the model holds back the rest.
#[track_caller]
fn assert_an_answer_streams(rig: &Rig, application: &Application, id: &str) {
    let gate = Gate::new();
    rig.model.extend([Step::interrupted("Hello there, the ", &gate, "tests pass.")]);
    application.call("session.send", &json!({"sessionId": id, "prompt": "go"})).unwrap();
    let has_begun = |seen: &Seen| seen.carrying("Hello").contains(&"assistant.message_delta");
    assert!(application.wait_for(id, has_begun));
    gate.open();
    assert!(
        application
            .wait_for(id, |seen| seen.carrying("tests pass.").contains(&"assistant.message"))
    );
}

#[track_caller]
fn assert_an_error_keeps_its_status(rig: &Rig, application: &Application, id: &str) {
    rig.model.extend([Step::http_error(400)]);
    application.ask(id, "go").unwrap();
    let seen = application.seen(id);
    let [error] = seen.data("session.error")[..] else { panic!("{seen:?}") };
    assert!(
        error["statusCode"] == 400 && error.to_string().contains("scripted failure"),
        "{error}"
    );
}

#[test]
fn a_response_streams_and_an_error_keeps_its_status() {
    let rig = Rig::new([]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    assert_an_error_keeps_its_status(&rig, &application, "s");
    assert_an_answer_streams(&rig, &application, "s");
}

#[test]
fn a_copilot_login_is_masked_in_each_format_and_streams() {
    let rig = Rig::new([]);
    fs::write(rig.file("AGENTS.md"), format!("in the instructions {}\n", fake_token())).unwrap();
    let mut command = rig.command(TENTER);
    command.env_remove("COPILOT_PROVIDER_BASE_URL").env_remove("COPILOT_MODEL");
    let (application, _relay) = start(command.envs(rig.model.login_env()));
    // For `gpt-5` the runtime tries a WebSocket first.
    for (model, conversation) in
        [("gpt-5-mini", "messages"), ("gpt-5", "input"), ("claude-sonnet-4.5", "system")]
    {
        let id = &model.replace('.', "-");
        let options = json!({"sessionId": id, "model": model, "streaming": true});
        application.call("session.create", &options).unwrap();
        rig.model.extend([Step::text("the answer")]);
        application.ask(id, "go").unwrap();
        assert_eq!(application.seen(id).data("assistant.message")[0]["content"], "the answer");
        assert_an_error_keeps_its_status(&rig, &application, id);
        let request = rig.model.requests().pop().unwrap();
        assert!(request["model"] == model && !request[conversation].is_null());
        assert!(request.to_string().contains("in the instructions MASKED_"));
    }
    assert_an_answer_streams(&rig, &application, "gpt-5-mini");
    assert!(!holds_piece_of_token(&Value::from(rig.model.requests()).to_string()));
    assert!(application.call("models.list", &json!({})).unwrap().to_string().contains("gpt-5"));
}

#[test]
fn attachments_are_masked_and_the_runtimes_own_words_are_not() {
    let rig = Rig::new([]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(!rig.model.requests()[0].to_string().contains("MASKED_"));

    let data = BASE64_STANDARD.encode(format!("attached {}", fake_token()));
    let blob = json!({"type": "blob", "mimeType": "text/plain", "displayName": "a", "data": data});
    fs::write(rig.file(&fake_token()), "").unwrap();
    let file = json!({"type": "file", "path": rig.file(&fake_token()), "displayName": "b"});
    let prompt = json!({"sessionId": "s", "prompt": "look", "attachments": [blob, file]});
    application.turn("s", &prompt).unwrap();
    let request = rig.model.requests()[1].to_string();
    assert!(request.contains("attached MASKED_") && !holds_piece_of_token(&request));
}

#[test]
fn a_model_that_cannot_be_reached_is_reported_with_the_cause() {
    let (rig, closed) = (Rig::new([]), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut options = rig.options("s");
    options["provider"]["baseUrl"] = format!("http://{}", closed.local_addr().unwrap()).into();
    drop(closed);
    assert!(first_failure(&rig, &mut rig.command(TENTER), &options).contains("refused"));
}

/// The message of the first model call that fails. The runtime would go on trying for a minute.
fn first_failure(rig: &Rig, command: &mut Command, options: &Value) -> String {
    let (application, _relay) = start(command);
    application.call("session.create", options).unwrap();
    application.call("session.send", &json!({"sessionId": "s", "prompt": "go"})).unwrap();
    assert!(application.wait_for("s", |seen| !seen.data("model.call_failure").is_empty()));
    assert!(rig.model.requests().is_empty());
    application.seen("s").data("model.call_failure")[0]["errorMessage"].to_string()
}

#[test]
fn an_endpoint_on_tls_is_trusted_once_the_runtimes_variable_names_its_authority() {
    const TLS_IN_FRONT: &str = "const [key, cert, port] = process.argv.slice(1);
        const pass = (client) => client.pipe(net.connect(port, '127.0.0.1')).pipe(client);
        const server = tls.createServer({ key, cert }, pass);
        server.listen(0, '127.0.0.1', () => console.log(server.address().port));";
    let rig = Rig::new([]);
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "a company's authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    fs::write(rig.file("authority.pem"), authority.pem()).unwrap();
    let (key, name) = (KeyPair::generate().unwrap(), ["127.0.0.1".to_owned()]);
    let certificate = CertificateParams::new(name).unwrap().signed_by(&key, &authority).unwrap();

    let url = rig.model.url();
    let model_port = url.trim_end_matches("/v1").rsplit(':').next().unwrap();
    let mut node = rig.sandbox.command("node");
    node.args(["-e", TLS_IN_FRONT, "--", &key.serialize_pem(), &certificate.pem(), model_port]);
    let mut server = Running(node.stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut options = rig.options("s");
    options["provider"]["baseUrl"] = format!("https://127.0.0.1:{port}/v1").into();
    assert!(first_failure(&rig, &mut rig.command(TENTER), &options).contains("certificate"));

    let (application, _relay) =
        start(rig.command(TENTER).env("NODE_EXTRA_CA_CERTS", rig.file("authority.pem")));
    options["sessionId"] = "trusting".into();
    application.call("session.create", &options).unwrap();
    application.ask("trusting", "go").unwrap();
    assert_eq!(rig.model.requests().len(), 1);
}

#[test]
fn requests_go_through_the_proxy_that_the_environment_names() {
    let (rig, proxy) = (Rig::new([]), ScriptedModel::start([Step::text("by proxy")]).unwrap());
    let (application, _relay) =
        start(rig.command(TENTER).env("HTTP_PROXY", proxy.url().trim_end_matches("/v1")));
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(
        rig.model.requests().is_empty()
            && application.seen("s").carrying("by proxy").contains(&"assistant.message")
    );
}

/// The real runtime sends no such request to an endpoint of one's own, so a script stands in.
#[test]
fn a_request_that_cannot_be_masked_is_refused() {
    let rig = Rig::new([]);
    let head =
        json!({"requestId": "r", "method": "POST", "url": rig.model.url() + "/chat/completions"});
    let request = print(
        json!({"id": 1, "method": "llmInference.httpRequestStart", "params": head}),
    ) + &print(
        json!({"id": 2, "method": "llmInference.httpRequestChunk", "params": {"requestId": "r", "data": "H4sI", "binary": true, "end": true}}),
    );
    let replies: String = (1..=4).map(|id| print(json!({"id": id, "result": {}}))).collect();
    let script = format!(
        "read -r _; ({replies} until grep -qs session.create heard; do sleep 0.05; done; {request} while sleep 0.1; do {replies} done) & cat > heard"
    );
    let (application, _relay) = start(&mut rig.before_script(&script));
    rig.create(&application);
    assert!(eventually(|| fs::read_to_string(rig.file("heard"))
        .is_ok_and(|heard| heard.contains("tenter cannot mask"))));
    assert!(rig.model.requests().is_empty());
}

/// A script answers as version 1.0.63 does.
#[test]
fn an_old_runtime_is_refused_unless_the_policy_opts_out() {
    let unknown = json!({"code": -32601, "message": "Unhandled method llmInference.setProvider"});
    let replies = [json!({"id": 1, "error": unknown}), json!({"id": 2, "result": {}})];
    let [refusal, created] = replies.map(print);
    let script = format!(
        "read -r _; ({refusal} until grep -qs session.create heard; do sleep 0.05; done; {created}) & cat > heard"
    );
    let rig = Rig::new([]);
    let (application, _relay) = start(&mut rig.before_script(&script));
    let why = application.call("session.create", &rig.options("s")).unwrap_err();
    assert!(why.contains("1.0.64 or later") && why.contains("`strict = false`"), "{why}");

    let rig = Rig::new([]).with_policy(OPT_OUT);
    let (application, _relay) = start(&mut rig.before_script(&script));
    rig.create(&application);
}

#[test]
fn with_direct_requests_a_later_session_that_needs_masking_is_refused() {
    let rig = Rig::new([]).with_policy(OPT_OUT);
    let (application, _relay) = start(rig.command(TENTER).env("TENTER_DIRECT_MODEL_REQUESTS", "1"));
    rig.create(&application);
    application.ask("s", "go").unwrap();
    let rig = rig.with_policy("");
    let why = application.call("session.create", &rig.options("late")).unwrap_err();
    assert!(why.contains("TENTER_DIRECT_MODEL_REQUESTS") && rig.model.requests().len() == 1);
}
