//! A runtime on TCP that a test plays itself, for orders of messages that the real one has only by chance.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};
use tenter_testkit::Application;

use crate::rig::{Rig, Running};

pub(crate) struct PlayedRuntime {
    listener: TcpListener,
    relay_port: u16,
    _relay: Running,
    _rig: Rig,
}

/// One side of a connection, which reads and writes only when the test says so.
pub(crate) struct Socket(pub(crate) BufReader<TcpStream>);

impl PlayedRuntime {
    pub(crate) fn start() -> Self {
        // Otherwise the relay would open one more connection, for model requests.
        let rig = Rig::new([]).with_policy("[masking]\nstrict = false");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let mut command =
            rig.before_script(&format!("echo listening on port {port}; exec sleep 600"));
        command.env("TENTER_DIRECT_MODEL_REQUESTS", "1");
        let (relay_port, child) = Application::start_server(&mut command).unwrap();
        Self { listener, relay_port, _relay: Running(child), _rig: rig }
    }

    /// Opens the session `s` with `method`, and returns the application's and the runtime's side.
    pub(crate) fn open(&self, method: &str) -> (Socket, Socket) {
        let mut application =
            Socket::new(TcpStream::connect(("127.0.0.1", self.relay_port)).unwrap());
        application.request(method, json!({"hooks": true}));
        let mut runtime = Socket::new(self.listener.accept().unwrap().0);
        let open = runtime.until(|message| message["method"] == method);
        runtime.reply(&open, json!({}));
        application.until(|message| message["id"] == method);
        (application, runtime)
    }
}

impl Socket {
    fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(BufReader::new(stream))
    }

    /// Sends a request about `s`, whose id is its method.
    pub(crate) fn request(&mut self, method: &str, mut params: Value) {
        params["sessionId"] = "s".into();
        self.write(&json!({"id": method, "method": method, "params": params}).to_string());
    }

    pub(crate) fn reply(&mut self, request: &Value, result: Value) {
        self.write(&json!({"id": request["id"], "result": result}).to_string());
    }

    pub(crate) fn write(&mut self, body: &str) {
        self.0.get_mut().write_all(frame(body).as_bytes()).unwrap();
    }

    /// Reads up to the first wanted message. Each request before it gets an empty result.
    pub(crate) fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = serde_json::from_str(&self.read()).unwrap();
            if is_wanted(&message) {
                return message;
            }
            if message["method"].is_string() && !message["id"].is_null() {
                self.reply(&message, json!({}));
            }
        }
    }

    /// The body of the next frame.
    pub(crate) fn read(&mut self) -> String {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert!(self.0.read_line(&mut header).unwrap() > 0, "the connection was closed");
        }
        let mut body =
            vec![0; header.trim_start_matches("Content-Length:").trim().parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        String::from_utf8(body).unwrap()
    }
}

pub(crate) fn frame(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// The notification of an event of `s`.
pub(crate) fn event(kind: &str, data: Value) -> String {
    let event = json!({"id": kind, "type": kind, "data": data});
    json!({"method": "session.event", "params": {"sessionId": "s", "event": event}}).to_string()
}
