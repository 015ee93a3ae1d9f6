//! An application as any SDK would be: it speaks the runtime's JSON-RPC, and notes all it is sent.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

/// Far longer than anything takes, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(90);

/// Takes a hook's name and input. An `Err` is sent as a JSON-RPC error.
type Callback = dyn Fn(&str, &Value) -> Result<Value, String> + Send + Sync;

/// A blocking client of the runtime or the relay, written without tenter's own protocol code.
#[derive(Clone)]
pub struct Application(Arc<Shared>);

struct Shared {
    writer: Mutex<Option<Box<dyn Write + Send>>>,
    inbox: Mutex<Inbox>,
    changed: Condvar,
}

#[derive(Default)]
struct Inbox {
    last_id: u64,
    replies: HashMap<String, Value>,
    sessions: HashMap<String, Watched>,
    is_closed: bool,
}

#[derive(Default)]
struct Watched {
    seen: Seen,
    callback: Option<Arc<Callback>>,
    refuses_permissions: bool,
}

/// What an application has been sent about one session.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// The events, in order.
    pub events: Vec<Value>,
    /// The parameters of each hook call, in order.
    pub hook_calls: Vec<Value>,
}

impl Seen {
    /// The data of the events of one type.
    pub fn data(&self, kind: &str) -> Vec<&Value> {
        self.events
            .iter()
            .filter(|event| event["type"] == kind)
            .map(|event| &event["data"])
            .collect()
    }

    /// The inputs of the calls of one hook.
    pub fn inputs(&self, hook: &str) -> Vec<&Value> {
        self.hook_calls
            .iter()
            .filter(|call| call["hookType"] == hook)
            .map(|call| &call["input"])
            .collect()
    }

    /// The types of the events in which `text` occurs.
    pub fn carrying(&self, text: &str) -> Vec<&str> {
        let carriers = self.events.iter().filter(|event| event.to_string().contains(text));
        carriers.filter_map(|event| event["type"].as_str()).collect()
    }
}

impl Application {
    /// Starts `program` as SDKs start the runtime, and speaks on its standard streams.
    pub fn on_stdio(program: &mut Command) -> io::Result<(Self, Child)> {
        program.args(["--headless", "--stdio", "--no-auto-update"]);
        let mut child = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let streams = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        Ok((Self::over(streams.0, streams.1), child))
    }

    /// Starts `program` as a server, and returns the port that it announces.
    pub fn start_server(program: &mut Command) -> io::Result<(u16, Child)> {
        let mut child =
            program.args(["--headless", "--no-auto-update"]).stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut line)?;
        let port =
            line.split_once("listening on port ").and_then(|(_, port)| port.trim().parse().ok());
        Ok((port.ok_or_else(|| io::Error::other(format!("no port in {line:?}")))?, child))
    }

    /// Connects to a server on loopback.
    pub fn on_tcp(port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        Ok(Self::over(stream.try_clone()?, HangsUp(stream)))
    }

    /// Speaks on any pair of streams.
    pub fn over(reader: impl Read + Send + 'static, writer: impl Write + Send + 'static) -> Self {
        let writer = Mutex::new(Some(Box::new(writer) as Box<dyn Write + Send>));
        let this =
            Self(Arc::new(Shared { writer, inbox: Mutex::default(), changed: Condvar::new() }));
        let reading = this.clone();
        thread::spawn(move || reading.read_all(BufReader::new(reader)));
        this
    }

    /// Answers a session's hook calls with `callback`. Without one, each gets no reply.
    pub fn on_hook(
        &self,
        session: &str,
        callback: impl Fn(&str, &Value) -> Result<Value, String> + Send + Sync + 'static,
    ) {
        self.inbox().sessions.entry(session.to_owned()).or_default().callback =
            Some(Arc::new(callback));
    }

    /// Rejects a session's permission requests, which are otherwise approved.
    pub fn refuse_permissions(&self, session: &str) {
        self.inbox().sessions.entry(session.to_owned()).or_default().refuses_permissions = true;
    }

    /// Makes a call, and returns its result or its error's message.
    pub fn call(&self, method: &str, params: &Value) -> Result<Value, String> {
        let id = json!(self.next_id());
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let mut reply = self.reply_to(&id).ok_or("the connection is closed")?;
        match reply["error"]["message"].as_str() {
            Some(message) => Err(message.to_owned()),
            None => Ok(reply["result"].take()),
        }
    }

    /// Sends a prompt and waits until the session is idle.
    pub fn ask(&self, session: &str, prompt: &str) -> Result<(), String> {
        self.turn(session, &json!({"sessionId": session, "prompt": prompt}))
    }

    /// Calls `session.send` with these parameters and waits until the session is idle.
    pub fn turn(&self, session: &str, params: &Value) -> Result<(), String> {
        let before = self.inbox().sessions.entry(session.to_owned()).or_default().seen.events.len();
        self.call("session.send", params)?;
        let is_idle = |event: &Value| event["type"] == "session.idle";
        let went_idle = self.wait_for(session, |seen| seen.events[before..].iter().any(is_idle));
        went_idle.then_some(()).ok_or_else(|| "the session never went idle".to_owned())
    }

    /// Waits for a reply. `None` if the connection closes first.
    pub fn reply_to(&self, id: &Value) -> Option<Value> {
        let id = id.to_string();
        self.wait(|inbox| inbox.replies.contains_key(&id)).replies.remove(&id)
    }

    /// Waits until `is_done` holds. False if the connection closes first.
    pub fn wait_for(&self, session: &str, is_done: impl Fn(&Seen) -> bool) -> bool {
        let holds = |inbox: &Inbox| {
            inbox.sessions.get(session).is_some_and(|watched| is_done(&watched.seen))
        };
        holds(&self.wait(holds))
    }

    /// What has come for a session so far.
    pub fn seen(&self, session: &str) -> Seen {
        self.inbox().sessions.get(session).map(|watched| watched.seen.clone()).unwrap_or_default()
    }

    /// Drops what has come for a session, and its callback.
    pub fn forget(&self, session: &str) {
        self.inbox().sessions.remove(session);
    }

    /// Sends one message.
    pub fn send(&self, message: &Value) {
        let body = message.to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    /// Sends bytes as they are. A peer that has gone shows when a reply is awaited.
    pub fn send_bytes(&self, bytes: &[u8]) {
        if let Some(writer) = lock(&self.0.writer).as_mut() {
            let _ = writer.write_all(bytes).and_then(|()| writer.flush());
        }
    }

    /// Closes the connection with no goodbye, as an application that is killed does.
    pub fn hang_up(&self) {
        lock(&self.0.writer).take();
    }

    fn next_id(&self) -> u64 {
        let mut inbox = self.inbox();
        inbox.last_id += 1;
        inbox.last_id
    }

    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        lock(&self.0.inbox)
    }

    fn wait(&self, is_done: impl Fn(&Inbox) -> bool) -> MutexGuard<'_, Inbox> {
        let is_pending = |inbox: &mut Inbox| !inbox.is_closed && !is_done(inbox);
        let waited = self.0.changed.wait_timeout_while(self.inbox(), PATIENCE, is_pending);
        let (inbox, time) = waited.unwrap_or_else(PoisonError::into_inner);
        assert!(!time.timed_out(), "nothing came for {PATIENCE:?}: something hangs");
        inbox
    }

    fn read_all(&self, mut reader: impl BufRead) {
        while let Some(body) = read_frame(&mut reader) {
            // A test may have the model send arguments that are nested too deeply for this parser.
            if let Ok(message) = serde_json::from_slice(&body) {
                self.take(message);
                self.0.changed.notify_all();
            }
        }
        self.inbox().is_closed = true;
        self.0.changed.notify_all();
    }

    fn take(&self, mut message: Value) {
        let mut inbox = self.inbox();
        if message["method"].is_null() {
            return drop(inbox.replies.insert(message["id"].to_string(), message));
        }
        let mut params = message["params"].take();
        let Some(session) = params["sessionId"].as_str().map(str::to_owned) else { return };
        let this = self.clone();
        if message["method"] == "hooks.invoke" {
            let watched = inbox.sessions.entry(session).or_default();
            watched.seen.hook_calls.push(params.clone());
            let callback = watched.callback.clone();
            thread::spawn(move || this.answer(&message["id"], &params, callback.as_deref()));
        } else if message["method"] == "session.event" {
            let watched = inbox.sessions.entry(session.clone()).or_default();
            let event = params["event"].take();
            if event["type"] == "permission.requested" && event["data"]["resolvedByHook"] != true {
                let kind = if watched.refuses_permissions { "reject" } else { "approve-once" };
                let verdict = json!({"sessionId": session, "requestId": event["data"]["requestId"], "result": {"kind": kind}});
                thread::spawn(move || {
                    this.call("session.permissions.handlePendingPermissionRequest", &verdict)
                });
            }
            watched.seen.events.push(event);
        }
    }

    fn answer(&self, id: &Value, params: &Value, callback: Option<&Callback>) {
        let hook = params["hookType"].as_str().unwrap_or_default();
        self.send(&match callback
            .map_or(Ok(Value::Null), |callback| callback(hook, &params["input"]))
        {
            Ok(output) => json!({"jsonrpc": "2.0", "id": id, "result": {"output": output}}),
            Err(why) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": why}})
            }
        });
    }
}

fn read_frame(reader: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut header = String::new();
    reader.read_line(&mut header).ok()?;
    let mut body = vec![0; header.strip_prefix("Content-Length:")?.trim().parse().ok()?];
    reader.read_line(&mut header).ok()?;
    reader.read_exact(&mut body).ok()?;
    Some(body)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping one handle of a socket would leave it open for the reader's.
struct HangsUp(TcpStream);

impl Write for HangsUp {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Drop for HangsUp {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
