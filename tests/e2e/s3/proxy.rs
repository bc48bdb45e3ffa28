//! A loopback proxy in front of the tests' SeaweedFS that delays, fails or edits chosen requests.

use crate::harness::TestEnvironment;
use crate::servers::S3;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

/// The first line of a request.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
}

impl Request {
    pub fn is_lock_write(&self) -> bool {
        self.method == "PUT" && self.path.ends_with(".mapwasm-lock")
    }

    pub fn is_completion_of(&self, name: &str) -> bool {
        self.method == "POST" && self.path.ends_with(name) && self.query.starts_with("uploadId=")
    }
}

pub enum Action {
    Forward,
    /// Delays this request and all later ones until [`Proxy::resume`].
    Stall,
    /// Responds with a status and an S3 error code, without forwarding.
    Fail(u16, &'static str),
    /// Forwards the request, and then responds with a retryable error.
    LoseResponse,
    /// Inserts an XML element at the end of a listing.
    AddToListing(String),
}

#[derive(Default)]
struct State {
    requests: Mutex<Vec<Request>>,
    is_stalled: AtomicBool,
    resumed: OnceLock<()>,
    is_closed: AtomicBool,
}

pub struct Proxy {
    address: SocketAddr,
    state: Arc<State>,
}

impl Proxy {
    pub fn start(select_action: impl FnMut(&Request) -> Action + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = proxy.state.clone();
        let select_action = Arc::new(Mutex::new(select_action));
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !state.is_closed.load(SeqCst)) {
                let (state, select_action) = (state.clone(), select_action.clone());
                // An error means that the client has been killed.
                thread::spawn(move || {
                    serve_request(client?, &state, |request| select_action.lock().unwrap()(request))
                });
            }
        });
        proxy
    }

    /// Stalls at the first request that satisfies `predicate`.
    pub fn stall_at(mut predicate: impl FnMut(&Request) -> bool + Send + 'static) -> Self {
        Self::start(move |request| if predicate(request) { Action::Stall } else { Action::Forward })
    }

    /// Returns an environment whose commands reach S3 through the proxy.
    pub fn create_environment(&self) -> TestEnvironment {
        let mut env = S3.create_environment();
        env.variables.push(("AWS_ENDPOINT_URL".into(), format!("http://{}", self.address)));
        env
    }

    pub fn get_requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }

    pub fn is_stalled(&self) -> bool {
        self.state.is_stalled.load(SeqCst)
    }

    pub fn resume(&self) {
        let _ = self.state.resumed.set(());
    }
}

impl Drop for Proxy {
    /// Discards the stalled requests.
    fn drop(&mut self) {
        self.state.is_closed.store(true, SeqCst);
        self.resume();
        let _ = TcpStream::connect(self.address);
    }
}

/// Serves one request, and closes the connection.
fn serve_request(
    mut client: TcpStream,
    state: &State,
    select_action: impl Fn(&Request) -> Action,
) -> io::Result<()> {
    let (request, bytes) = read_request(&client)?;
    state.requests.lock().unwrap().push(request.clone());
    let action = select_action(&request);
    if matches!(action, Action::Stall) {
        state.is_stalled.store(true, SeqCst);
    }
    if state.is_stalled.load(SeqCst) {
        state.resumed.wait();
    }
    if state.is_closed.load(SeqCst) {
        return Ok(());
    }
    let format_error = |status, code| {
        format_response(
            status,
            &format!("<Error><Code>{code}</Code><Message>injected</Message></Error>"),
        )
    };
    let response = match action {
        Action::Forward | Action::Stall => forward_request(&bytes)?,
        Action::Fail(status, code) => format_error(status, code),
        Action::LoseResponse => forward_request(&bytes).map(|_| format_error(503, "SlowDown"))?,
        Action::AddToListing(element) => {
            let response = String::from_utf8(forward_request(&bytes)?).unwrap();
            let (_, body) = response.split_once("\r\n\r\n").unwrap();
            let end_tag = "</ListBucketResult>";
            format_response(200, &body.replace(end_tag, &(element + end_tag)))
        }
    };
    client.write_all(&response)
}

/// Also returns the bytes to forward.
fn read_request(client: &TcpStream) -> io::Result<(Request, Vec<u8>)> {
    let mut reader = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let lowercase_head = head.to_ascii_lowercase();
    let length = lowercase_head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;

    let mut words = head.split(' ');
    let method = words.next().unwrap().to_owned();
    let target = words.next().unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let request = Request { method, path: path.to_owned(), query: query.to_owned() };
    let head = head.replacen("\r\n", "\r\nconnection: close\r\n", 1);
    Ok((request, [head.into_bytes(), body].concat()))
}

fn forward_request(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let address = S3.get_variable("AWS_ENDPOINT_URL").trim_start_matches("http://");
    let mut server = TcpStream::connect(address)?;
    server.write_all(bytes)?;
    let mut response = Vec::new();
    server.read_to_end(&mut response)?;
    Ok(response)
}

fn format_response(status: u16, body: &str) -> Vec<u8> {
    let length = body.len();
    format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
        .into()
}
