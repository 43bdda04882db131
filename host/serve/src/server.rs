//! Listens, swaps the service on SIGHUP, and stops cleanly on SIGINT or SIGTERM.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, mpsc};
use std::time::Duration;
use std::{io, thread};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use wadi::manifest::Serve;
use wadi::{Error, ErrorKind, Event, Monitor, Result};

use crate::Service;
use crate::metrics::Metrics;

/// Under the usual limit of 1,024 open files. More wait to be accepted.
const MOST_CONNECTIONS: usize = 900;
/// For a request's head, and so also for an idle connection.
const PATIENCE: Duration = Duration::from_secs(75);
const SHORTEST_TOKEN: usize = 16;

/// What the operator should hear of.
#[derive(Clone, Copy)]
pub enum Notice<'a> {
    Listening(SocketAddr),
    Swapped,
    /// The old graph goes on serving.
    SwapRefused(&'a Error),
    RequestFailed(&'a Error),
    /// A module's log, or a check that only warns.
    Event(Event<'a>),
}

type Tell = Arc<dyn Fn(Notice<'_>) + Send + Sync>;

pub(crate) struct Limits {
    pub body: usize,
    pub rows: usize,
    pub deadline: Duration,
    concurrency: usize,
    /// Running and waiting together.
    pub admitted: usize,
}

pub(crate) struct Shared {
    service: RwLock<Arc<Service>>,
    pub limits: Limits,
    pub token: Option<blake3::Hash>,
    pub admission: Arc<Semaphore>,
    metrics: Mutex<Metrics>,
    pub tell: Tell,
}

impl Shared {
    /// A request keeps the one that it starts with.
    pub fn service(&self) -> Arc<Service> {
        self.service.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn metrics(&self) -> MutexGuard<'_, Metrics> {
        self.metrics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn monitor(&self) -> Monitor {
        let tell = self.tell.clone();
        Monitor::new(move |event| tell(Notice::Event(event)))
    }

    fn swap(&self, loaded: Result<Service>) {
        match loaded {
            Ok(service) => {
                let old = std::mem::replace(
                    &mut *self.service.write().unwrap_or_else(PoisonError::into_inner),
                    Arc::new(service),
                );
                drop(old);
                self.metrics().swaps += 1;
                (self.tell)(Notice::Swapped);
            }
            Err(error) => {
                self.metrics().failed_swaps += 1;
                (self.tell)(Notice::SwapRefused(&error));
            }
        }
    }
}

pub struct Server {
    address: SocketAddr,
    token: Option<blake3::Hash>,
    limits: Limits,
}

impl Server {
    /// Any address but loopback needs a token, which callers then send as `Authorization: Bearer`.
    pub fn new(address: SocketAddr, token: Option<&str>, settings: &Serve) -> Result<Self> {
        let is_open = token.is_none() && !address.ip().is_loopback();
        if is_open || token.is_some_and(|token| token.trim().len() < SHORTEST_TOKEN) {
            let message =
                format!("listening on {address} needs a token of at least {SHORTEST_TOKEN} characters");
            return Err(Error::new(ErrorKind::Config, message).hint("set WADI_SERVE_TOKEN"));
        }
        let concurrency =
            settings.concurrency.or(thread::available_parallelism().ok()).map_or(1, usize::from);
        let limits = Limits {
            body: settings.body.unwrap_or(4 << 20),
            rows: settings.rows.unwrap_or(100_000),
            deadline: settings.deadline.unwrap_or(Duration::from_secs(10)),
            concurrency,
            admitted: concurrency.saturating_add(settings.queue.unwrap_or(256)).min(Semaphore::MAX_PERMITS),
        };
        Ok(Self { address, token: token.map(|token| blake3::hash(token.trim().as_bytes())), limits })
    }

    /// Returns once it has been told to stop, and has answered the requests that it had.
    pub fn run(
        self,
        load: impl Fn() -> Result<Service> + Send + 'static,
        tell: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) -> Result<()> {
        let Self { address, token, limits } = self;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(limits.concurrency)
            .enable_all()
            .build();
        let admission = Arc::new(Semaphore::new(limits.admitted));
        let (service, tell) = (RwLock::new(Arc::new(load()?)), Arc::new(tell));
        let shared = Arc::new(Shared { service, limits, token, admission, metrics: Mutex::default(), tell });
        // Signals that come during a load ask for one more, and no more than one.
        let ((reload, asked), swapper) = (mpsc::sync_channel(1), shared.clone());
        thread::spawn(move || asked.iter().for_each(|()| swapper.swap(load())));
        wake_without_preempting();
        runtime
            .and_then(|runtime| runtime.block_on(accept(address, shared, reload)))
            .map_err(Error::wrap(ErrorKind::Io, format!("cannot listen on {address}")))
    }
}

/// With every core busy, this thread then takes its turn and sees to many connections at once, where it would have
/// interrupted a run for each. On an idle core it wakes as soon as before.
fn wake_without_preempting() {
    #[cfg(target_os = "linux")]
    // SAFETY: the parameters are plain integers, for which zero is valid. It is only a hint, so it may fail.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

async fn accept(address: SocketAddr, shared: Arc<Shared>, reload: mpsc::SyncSender<()>) -> io::Result<()> {
    let (mut hangup, mut interrupt, mut terminate) =
        (signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (listener, connections) =
        (TcpListener::bind(address).await?, Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    let (mut http, graceful) = (http1::Builder::new(), GracefulShutdown::new());
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    (shared.tell)(Notice::Listening(listener.local_addr()?));
    loop {
        let next = async { (connections.clone().acquire_owned().await, listener.accept().await) };
        let (permit, stream) = tokio::select! {
            (permit, accepted) = next => (permit, accepted),
            _ = hangup.recv() => { _ = reload.try_send(()); continue }
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        };
        let Ok((stream, _)) = stream else {
            // Such as when the process is out of files, which passes.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let shared = shared.clone();
        let respond = service_fn(move |request| {
            let response = shared.clone().respond(request);
            async { Ok::<_, Infallible>(response.await) }
        });
        let connection = graceful.watch(http.serve_connection(TokioIo::new(stream), respond));
        tokio::spawn(async move { drop((connection.await, permit)) });
    }
    drop(listener);
    _ = tokio::time::timeout(shared.limits.deadline + Duration::from_secs(1), graceful.shutdown()).await;
    Ok(())
}
