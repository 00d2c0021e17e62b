//! Serves glc's page to whoever has the token, and hands over the sockets that the page opens.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crate::device::timed::Timed;

const FILES: [(&str, &str, &str); 7] = [
    ("", "text/html", include_str!("../../../js/embedded/page/index.html")),
    ("page/page.css", "text/css", include_str!("../../../js/embedded/page/page.css")),
    ("page/main.js", "text/javascript", include_str!("../../../js/embedded/page/main.js")),
    ("page/view.js", "text/javascript", include_str!("../../../js/embedded/page/view.js")),
    ("page/webgl.js", "text/javascript", include_str!("../../../js/embedded/page/webgl.js")),
    ("page/webgpu.js", "text/javascript", include_str!("../../../js/embedded/page/webgpu.js")),
    ("gl.js", "text/javascript", include_str!("../../../js/embedded/gl.js")),
];

const MOST_HEAD_BYTES: usize = 16 << 10;
const MOST_VISITORS: usize = 64;
const TIME_FOR_A_REQUEST: Duration = Duration::from_secs(5);

pub struct Server {
    pub url: String,
    pub sockets: Receiver<TcpStream>,
    address: SocketAddr,
    site: Option<Arc<Site>>,
}

struct Site {
    token: String,
    /// The one that `--listen` gave.
    host_name: String,
    sockets: Sender<TcpStream>,
}

impl Server {
    /// `listen` is an address or a host's name, with or without a port.
    pub fn start(listen: Option<&str>) -> io::Result<Self> {
        let listen = listen.unwrap_or("127.0.0.1");
        let (host, addresses) = match listen.to_socket_addrs() {
            Ok(addresses) => (without_port(listen), addresses),
            Err(_) => (listen, (listen.trim_matches(['[', ']']), 0).to_socket_addrs()?),
        };
        let listener = TcpListener::bind(addresses.as_slice())?;
        let address = listener.local_addr()?;
        let shown = if address.ip().is_unspecified() { own_address() } else { address.ip() };

        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let token = format!("{:032x}", u128::from_le_bytes(secret));
        let url = format!("http://{}/{token}/", SocketAddr::new(shown, address.port()));
        let (sender, sockets) = mpsc::channel();
        let site = Arc::new(Site { token, host_name: host.to_owned(), sockets: sender });
        let weak = Arc::downgrade(&site);
        std::thread::Builder::new().spawn(move || accept(&listener, &weak))?;
        Ok(Self { url, sockets, address, site: Some(site) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.site = None;
        // It wakes the thread that accepts.
        let _ = TcpStream::connect_timeout(&self.address, Duration::from_millis(100));
    }
}

/// That of the interface which leads to other networks. No packet is sent.
fn own_address() -> IpAddr {
    const FOR_EXAMPLES: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0));
    let address = socket.and_then(|socket| socket.connect((FOR_EXAMPLES, 9)).and_then(|()| socket.local_addr()));
    address.map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip())
}

fn without_port(authority: &str) -> &str {
    authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(authority, |(host, _)| host)
}

fn accept(listener: &TcpListener, site: &Weak<Site>) {
    for stream in listener.incoming() {
        let Some(site) = site.upgrade() else { return };
        // Browsers open connections that they do not use, so each needs a thread.
        if let Some(stream) = stream.ok().filter(|_| Arc::strong_count(&site) <= MOST_VISITORS) {
            let _ = std::thread::Builder::new().spawn(move || site.serve(stream));
        }
    }
}

impl Site {
    fn serve(&self, stream: TcpStream) -> io::Result<()> {
        let mut stream = Timed { stream, deadline: Some(Instant::now() + TIME_FOR_A_REQUEST) };
        let (mut head, mut length) = (vec![0; MOST_HEAD_BYTES], 0);
        loop {
            let read = stream.read(&mut head[length..])?;
            length += read;
            let mut headers = [httparse::EMPTY_HEADER; 64];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&head[..length]) {
                Ok(httparse::Status::Complete(_)) => return self.respond(&request, stream),
                Ok(httparse::Status::Partial) if read > 0 && length < head.len() => {}
                _ => return refuse(&mut stream, "400 Bad Request"),
            }
        }
    }

    fn respond(&self, request: &httparse::Request<'_, '_>, mut stream: Timed<TcpStream>) -> io::Result<()> {
        let header = |name: &str| {
            let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| str::from_utf8(header.value).unwrap_or_default())
        };
        let (host, key) = (header("host").unwrap_or_default(), header("sec-websocket-key"));
        let is_own_origin = header("origin").map_or(key.is_none(), |origin| origin == format!("http://{host}"));
        let path = request.path.and_then(|path| self.within_token(path));
        let Some(path) = path.filter(|_| self.is_own_host(host) && is_own_origin) else {
            return refuse(&mut stream, "403 Forbidden");
        };
        match (request.method, key, FILES.iter().find(|(name, ..)| *name == path)) {
            (Some("GET"), Some(key), _) if path == "socket" => {
                let accept = tungstenite::handshake::derive_accept_key(key.as_bytes());
                let head = format!("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {accept}");
                stream.write_all(format!("HTTP/1.1 101 Switching Protocols\r\n{head}\r\n\r\n").as_bytes())?;
                self.sockets.send(stream.stream).map_err(io::Error::other)
            }
            (Some("GET"), None, Some((_, kind, body))) => {
                // Older Safaris do not count a page's own socket as `'self'`.
                let policy = format!(
                    "default-src 'self'; connect-src 'self' ws://{host}; img-src 'self' data:; frame-ancestors 'none'"
                );
                send(&mut stream, "200 OK", kind, &policy, body)
            }
            _ => refuse(&mut stream, "404 Not Found"),
        }
    }

    /// Any other name may be a stranger's that has been made to resolve to this machine.
    fn is_own_host(&self, authority: &str) -> bool {
        let host = without_port(authority);
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || ["localhost", &self.host_name].iter().any(|own| own.eq_ignore_ascii_case(host))
    }

    /// What follows the token. The time that this takes tells nothing of how much of that was right.
    fn within_token<'p>(&self, path: &'p str) -> Option<&'p str> {
        let (given, rest) = path.strip_prefix('/')?.split_once('/')?;
        let difference = given.bytes().zip(self.token.bytes()).fold(0, |difference, (a, b)| difference | (a ^ b));
        (given.len() == self.token.len() && difference == 0).then_some(rest)
    }
}

fn refuse(stream: &mut impl Write, status: &str) -> io::Result<()> {
    send(
        stream,
        status,
        "text/plain",
        "default-src 'none'",
        &format!("{status}. Open the whole address that glc printed.\n"),
    )
}

fn send(stream: &mut impl Write, status: &str, kind: &str, policy: &str, body: &str) -> io::Result<()> {
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\n\
         Content-Security-Policy: {policy}\r\nX-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n\
         Cache-Control: no-store\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(response.as_bytes())
}
