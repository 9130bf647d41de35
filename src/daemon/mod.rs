//! The running daemon: a thread that reads, and around it HTTP, signals, saving and delivery.

mod clock;
mod monitor;
pub mod own_log;
mod publisher;
pub mod reader;
mod reader_status;
mod save_schedule;
mod saver;
mod searches;
pub mod state;
mod systemd;
mod worker;

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{MissedTickBehavior, interval, timeout};

pub use self::clock::{Clock, SystemClock};

use self::monitor::Monitor;
use self::publisher::Publisher;
use self::reader::Reader;
use self::reader_status::{ReaderStatus, STUCK_AFTER};
use self::saver::Saver;
use self::searches::Searches;
use self::state::{Saved, Store};
use self::systemd::Notifier;
use self::worker::{Checkpoint, Command, Worker};
use crate::settings::Settings;
use klogwatch_alerts::{Delivery, NotificationLog, Receivers};
use klogwatch_http as http;
use klogwatch_http::Access;
use klogwatch_report::Incident;
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_source::wake::Waker;

/// A disk that hangs must not keep the daemon from stopping.
const STOP_TIME: Duration = Duration::from_secs(8);
/// Nor from starting.
const OPEN_TIME: Duration = Duration::from_secs(10);

/// The locked state folder, and what it held.
type OpenedState = (Store, Option<(NotificationLog, Saved)>);

/// The settings, with all that can fail about them done.
pub struct Configuration {
    pub settings: Settings,
    pub catalogue: Arc<Catalogue>,
    pub receivers: Receivers,
    access: Arc<Access>,
}

impl Configuration {
    pub fn new(settings: Settings) -> anyhow::Result<Self> {
        Ok(Self {
            catalogue: settings.catalogue()?,
            receivers: Receivers::load(&settings.delivery, settings.identity())?,
            access: Arc::new(Access::load(&settings.listener)?),
            settings,
        })
    }
}

/// Runs until SIGTERM or SIGINT. `load` is called again on each SIGHUP. `companion` starts once the
/// daemon is ready, and gets its address and its incidents.
pub fn run(
    load: impl Fn() -> anyhow::Result<Configuration> + Send + Sync + 'static,
    clock: Arc<dyn Clock>,
    companion: impl AsyncFnOnce(SocketAddr, watch::Receiver<Arc<[Incident]>>),
) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(4)
        .build()?;
    let outcome = runtime.block_on(async {
        // Before anything else: as pid 1 we would not even be ended by a signal without a handler.
        let (mut terminate, mut interrupt) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        );
        let mut hangup = signal(SignalKind::hangup())?;
        let configuration = load()?;
        let folder = configuration.settings.state_dir();
        let mut opening = JoinSet::new();
        opening.spawn_blocking(move || Store::open(&folder));
        let start = async {
            let state = match timeout(OPEN_TIME, opening.join_next()).await {
                Ok(Some(opened)) => Some(opened??),
                _ => None,
            };
            Daemon::start(configuration, state, Arc::clone(&clock)).await
        };
        let mut daemon = tokio::select! {
            daemon = start => daemon?,
            _ = terminate.recv() => return Ok(()),
            _ = interrupt.recv() => return Ok(()),
        };

        let mut companion = std::pin::pin!(companion(daemon.address, daemon.incidents.clone()));
        let mut companion_is_running = true;
        let watchdog_interval = daemon.notifier.watchdog_interval();
        let mut watchdog = interval(watchdog_interval.unwrap_or(STOP_TIME));
        watchdog.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (load, mut loading) = (Arc::new(load), JoinSet::new());
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hangup.recv(), if loading.is_empty() => {
                    daemon.notifier.reloading();
                    let load = Arc::clone(&load);
                    loading.spawn_blocking(move || load());
                }
                Some(loaded) = loading.join_next() => daemon.reload(loaded?),
                Some(opened) = opening.join_next() => {
                    daemon = daemon.start_again(load()?, opened??, Arc::clone(&clock)).await?;
                }
                _ = watchdog.tick(), if watchdog_interval.is_some() => daemon.feed_watchdog(),
                () = &mut companion, if companion_is_running => companion_is_running = false,
                // The saver ends with the reader. Exiting lets systemd or the kubelet start a new one.
                _ = &mut daemon.saver => bail!("the reader has died"),
            }
        }
        daemon.notifier.stopping();
        daemon.stop().await;
        Ok(())
    });
    runtime.shutdown_background();
    own_log::flush();
    outcome
}

struct Daemon {
    address: SocketAddr,
    incidents: watch::Receiver<Arc<[Incident]>>,
    monitor: Arc<Monitor>,
    access: watch::Sender<Arc<Access>>,
    delivery: Delivery,
    saver: JoinHandle<()>,
    listener: JoinHandle<()>,
    notifier: Notifier,
}

impl Daemon {
    /// With no `state`, it reads and alerts as on a first start, and saves nothing.
    async fn start(
        configuration: Configuration,
        state: Option<OpenedState>,
        clock: Arc<dyn Clock>,
    ) -> anyhow::Result<Self> {
        let Configuration {
            settings,
            catalogue,
            receivers,
            access,
        } = configuration;
        let (store, restored) = state.unzip();
        let (notification_log, saved) = restored.flatten().unwrap_or_default();
        let listener = TcpListener::bind(settings.listen)
            .await
            .with_context(|| format!("cannot listen on {}", settings.listen))?;
        let address = listener.local_addr()?;
        let (monitor, mut checkpoints) = start_reader(&settings, catalogue, saved, clock)?;
        // If the first round hangs, receivers are told so, and of the incidents as they were saved.
        if let Ok(waited) = timeout(STUCK_AFTER, checkpoints.changed()).await {
            waited.context("the reader has died")?;
        }
        let first = checkpoints.borrow_and_update().clone();

        let (tried_sender, mut tried) = watch::channel(0);
        let publisher = Publisher::new(Arc::clone(&first.incidents), monitor.is_reading());
        let incidents = publisher.subscribe();
        let watched = Arc::clone(&monitor);
        let delivery = Delivery::start(receivers, incidents.clone(), notification_log, move || {
            watched.is_watching()
        });
        let saver = Saver {
            store,
            checkpoints: checkpoints.clone(),
            notification_log: delivery.notification_log(),
            tried: tried_sender,
            monitor: Arc::clone(&monitor),
        };
        let saver = tokio::spawn(saver.run());
        let watched = Arc::clone(&monitor);
        tokio::spawn(publisher.run(checkpoints, tried.clone(), move || watched.is_reading()));
        let access = watch::Sender::new(access);
        let listener = tokio::spawn(http::serve(
            listener,
            access.subscribe(),
            Arc::clone(&monitor),
            delivery.handle(),
            settings.node(),
        ));

        saver::saved(&mut tried, first.number).await;
        monitor.health_mut().ready = true;
        tracing::info!(
            "klogwatch {} is serving on {address}",
            env!("CARGO_PKG_VERSION")
        );
        let notifier = Notifier::from_env();
        notifier.status(&format!("Serving on {address}"));
        notifier.ready();
        Ok(Self {
            address,
            incidents,
            monitor,
            access,
            delivery,
            saver,
            listener,
            notifier,
        })
    }

    /// Goes on from a state that was slow to open. The lines since it was saved are read again, and
    /// receivers are not told again what they have heard meanwhile.
    async fn start_again(
        self,
        configuration: Configuration,
        (store, restored): OpenedState,
        clock: Arc<dyn Clock>,
    ) -> anyhow::Result<Self> {
        tracing::info!("the state's disk has answered; going on from the saved state");
        let sent_meanwhile = self.delivery.notification_log();
        self.stop().await;
        let (mut notification_log, saved) = restored.unwrap_or_default();
        notification_log.extend(sent_meanwhile.borrow().clone());
        Self::start(
            configuration,
            Some((store, Some((notification_log, saved)))),
            clock,
        )
        .await
    }

    fn reload(&mut self, loaded: anyhow::Result<Configuration>) {
        self.monitor.health_mut().reload_error = match loaded {
            Ok(Configuration {
                settings,
                catalogue,
                receivers,
                access,
            }) => {
                self.delivery.reload(receivers);
                self.access.send_replace(access);
                self.monitor
                    .tell_reader(Command::Reconfigure(Box::new(settings), catalogue));
                tracing::info!("reloaded the settings");
                None
            }
            Err(error) => {
                tracing::error!("keeping the old settings: {error:#}");
                Some(format!("{error:#}"))
            }
        };
        self.notifier.ready();
    }

    fn feed_watchdog(&self) {
        if self.monitor.is_reading() {
            self.notifier.watchdog();
        }
    }

    /// Delivery stops first, so that the last save holds all that receivers were told.
    async fn stop(self) {
        self.delivery.stop().await;
        self.monitor.tell_reader(Command::Stop);
        if timeout(STOP_TIME, self.saver).await.is_err() {
            tracing::warn!("stopping without a last save: the reader or the disk is stuck");
        }
        self.listener.abort();
        // The port is free once the task has ended.
        let _ = self.listener.await;
    }
}

fn start_reader(
    settings: &Settings,
    catalogue: Arc<Catalogue>,
    saved: Saved,
    clock: Arc<dyn Clock>,
) -> anyhow::Result<(Arc<Monitor>, watch::Receiver<Checkpoint>)> {
    let (commands, inbox) = mpsc::channel();
    let waker = |command: fn() -> Command| {
        let commands = commands.clone();
        Waker::new(move || drop(commands.send(command())))
    };
    let (for_records, searches) = (
        waker(|| Command::Wake),
        Searches::new(waker(|| Command::Search)),
    );
    let mut reader = Reader::new(settings, catalogue, saved, clock, for_records.clone());
    let ((outbox, checkpoints), reader_status) = (
        watch::channel(Checkpoint::of(&mut reader, 0)),
        ReaderStatus::new(),
    );
    let worker = Worker::new(
        reader,
        inbox,
        outbox,
        reader_status.clone(),
        for_records,
        searches,
    );
    thread::Builder::new()
        .name("reader".to_owned())
        .spawn(|| worker.run())?;
    Ok((
        Arc::new(Monitor::new(commands, checkpoints.clone(), reader_status)),
        checkpoints,
    ))
}
