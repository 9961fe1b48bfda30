//! The paths that are served. No request names a file, and none changes anything.

use std::io::{self, Cursor};
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use evtrace_report::share::export::Side;
use evtrace_report::share::fleet::{METRICS_TYPE, Profile, write_metrics};
use oxhttp::Server;
use oxhttp::model::header::{ALLOW, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use oxhttp::model::{Body, HeaderValue, Method, Request, Response, StatusCode};

use super::{Shared, locked};

/// Each takes a thread and two descriptors. Further ones wait their turn.
const MOST_CONNECTIONS: usize = 256;
/// A connection that is silent for this long is closed. Prometheus keeps its own open between
/// scrapes, which by default are a minute apart.
const PATIENCE: Duration = Duration::from_secs(90);
/// A connection whose client has gone is not noticed until its profile is due.
const MOST_SECONDS: u64 = 600;

const PATHS: &str = "the paths are /, /metrics, /debug/pprof/mutex and /debug/pprof/block";

type Refusal = (StatusCode, String);

/// Serves `shared` on other threads from now on.
pub fn listen(address: SocketAddr, shared: Arc<Shared>) -> io::Result<()> {
    Server::new(move |request| respond(request, &shared))
        .bind(address)
        .with_global_timeout(PATIENCE)
        .with_max_concurrent_connections(MOST_CONNECTIONS)
        .spawn()
        .map(drop)
}

fn respond(request: &Request<Body>, shared: &Shared) -> Response<Body> {
    let (status, (media_type, body)) = match content(request, shared) {
        Ok(content) => (StatusCode::OK, content),
        Err((status, why)) => (status, ("text/plain; charset=utf-8", (why + "\n").into())),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [
        (CONTENT_TYPE, media_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (ALLOW, "GET"),
        // With this, `go tool pprof` shows the text of a refusal.
        (oxhttp::model::HeaderName::from_static("x-go-pprof"), "1"),
    ];
    (response.headers_mut())
        .extend(headers.map(|(name, text)| (name, HeaderValue::from_static(text))));
    response
}

/// A media type and a body. No lock is held once it is made, however slowly the client reads.
fn content(request: &Request<Body>, shared: &Shared) -> Result<(&'static str, Body), Refusal> {
    if request.method() != Method::GET {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "only GET is served".into()));
    }
    shared.caught_up.wait();
    let query = request.uri().query().unwrap_or_default();
    match request.uri().path() {
        "/metrics" => {
            let mut text = Vec::new();
            write_metrics(&locked(&shared.totals), &mut text).map_err(failure)?;
            Ok((METRICS_TYPE, text.into()))
        }
        "/debug/pprof/mutex" => profile(Side::Holder, query, shared),
        "/debug/pprof/block" => profile(Side::Waiter, query, shared),
        "/" => match shared.page.get().map_err(failure)? {
            Some(page) => Ok((
                "text/html; charset=utf-8",
                Body::from_read(Cursor::new(page)),
            )),
            None => Ok((
                "text/plain; charset=utf-8",
                "The folder holds no traces yet.\n".into(),
            )),
        },
        _ => Err((StatusCode::NOT_FOUND, PATHS.into())),
    }
}

/// As in Go, a profile has all since the start, or with `seconds` what that much time adds.
fn profile(side: Side, query: &str, shared: &Shared) -> Result<(&'static str, Body), Refusal> {
    let parameter = |name: &str| {
        let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        pairs.find_map(|(key, value)| (key == name && !value.is_empty()).then_some(value))
    };
    if parameter("debug").is_some_and(|debug| debug != "0") {
        let why = "there is no text form; use `go tool pprof -top URL`";
        return Err((StatusCode::BAD_REQUEST, why.into()));
    }
    let take = || Profile::of(&locked(&shared.totals), side);
    let profile = match parameter("seconds").map(str::parse) {
        None => take(),
        Some(Ok(seconds @ 1..=MOST_SECONDS)) => {
            let earlier = take();
            thread::sleep(Duration::from_secs(seconds));
            take().since(&earlier)
        }
        Some(_) => {
            let why = format!("seconds must be a whole number from 1 to {MOST_SECONDS}");
            return Err((StatusCode::BAD_REQUEST, why));
        }
    };
    let mut bytes = Vec::new();
    profile.write(&mut bytes).map_err(failure)?;
    Ok(("application/octet-stream", bytes.into()))
}

fn failure(error: impl ToString) -> Refusal {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
