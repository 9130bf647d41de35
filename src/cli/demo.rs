//! `klogwatch demo`: a recorded outage, written to files that the real daemon follows.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use flate2::read::MultiGzDecoder;
use jiff::tz::TimeZone;
use klogwatch_parsers::Decoder;
use tokio::sync::watch;

use super::output;
use super::updates::IncidentUpdates;
use crate::daemon;
use crate::daemon::{Clock, Configuration};
use crate::settings::Settings;
use klogwatch_http::ListenerSettings;
use klogwatch_model::{IncidentSeverity, Span, Time};
use klogwatch_pipeline::Calendar;
use klogwatch_report::Incident;
use klogwatch_source::tail::Glob;

macro_rules! recording {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../../tests/recordings/etcd-tls-mismatch/", $name, ".gz")))),*] };
}

const RECORDING: [(&str, &[u8]); 4] = recording![
    "etcd.log",
    "kube-apiserver.log",
    "kube-controller-manager.log",
    "kube-scheduler.log"
];
const MASTERS: &[u8] =
    include_bytes!("../../tests/recordings/masters/master-powered-off/logs.tar.gz");
const YEAR: i16 = 2026;
const SPEED: i64 = 20;
const RUN_ON: Span = Span::seconds(20);
const WRITE_EVERY: Duration = Duration::from_millis(20);

/// Watch the daemon diagnose a recorded outage, at 20 times the speed
#[derive(Debug, clap::Args)]
#[command(after_help = "It ignores your settings, state and receivers.")]
pub struct Args {
    /// Which outage to play
    #[arg(value_enum, default_value_t)]
    outage: Outage,
    /// Where to serve the status page [default: 127.0.0.1:10280, or any free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Outage {
    /// A flag is edited on the only master, and put right again
    #[default]
    OneMaster,
    /// One of three masters loses power, as the daemon on another sees it
    ThreeMasters,
}

impl Outage {
    /// The path and the text of each log.
    fn logs(self) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut logs = Vec::new();
        match self {
            Self::OneMaster => {
                for (name, gzip) in RECORDING {
                    logs.push((name.into(), read_all(MultiGzDecoder::new(gzip))?));
                }
            }
            Self::ThreeMasters => {
                for entry in tar::Archive::new(MultiGzDecoder::new(MASTERS)).entries()? {
                    let entry = entry?;
                    if entry.header().entry_type().is_file() {
                        logs.push((entry.path()?.into_owned(), read_all(entry)?));
                    }
                }
            }
        }
        Ok(logs)
    }

    fn glob(self) -> &'static str {
        match self {
            Self::OneMaster => "*.log",
            Self::ThreeMasters => "cp3/var/log/pods/*/*/*.log",
        }
    }

    fn node(self) -> &'static str {
        match self {
            Self::OneMaster => "demo",
            Self::ThreeMasters => "cp3",
        }
    }

    fn plot(self) -> &'static str {
        match self {
            Self::OneMaster => "A minute in, someone edits a flag.",
            Self::ThreeMasters => {
                "This is cp3, one of three masters. A minute in, cp1 loses power."
            }
        }
    }

    fn is_repaired(self) -> bool {
        self == Self::OneMaster
    }
}

fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    reader.read_to_end(&mut text)?;
    Ok(text)
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    daemon::own_log::start(tracing::Level::WARN)?;
    let folder = tempfile::Builder::new()
        .prefix("klogwatch-demo-")
        .tempdir()?;
    let outage = args.outage;
    let mut logs = outage
        .logs()?
        .iter()
        .map(|(path, text)| Log::new(&folder.path().join(path), text))
        .collect::<io::Result<Vec<_>>>()?;
    let times = logs
        .iter()
        .flat_map(|log| &log.lines)
        .map(|&(time, _)| time);
    let clock = Arc::new(FastClock::new(
        times.clone().min().unwrap_or_default(),
        times.max().unwrap_or_default(),
        !outage.is_repaired(),
    ));

    let usual = Settings::default().listen;
    let free = || {
        if std::net::TcpListener::bind(usual).is_ok() {
            usual
        } else {
            (usual.ip(), 0).into()
        }
    };
    let settings = Settings {
        listen: args.listen.unwrap_or_else(free),
        logs: vec![Glob::under(folder.path(), outage.glob())],
        root: folder.path().into(),
        state_dir: Some(folder.path().join("state")),
        node: Some(outage.node().to_owned()),
        listener: ListenerSettings {
            trusts_every_user: true,
            ..ListenerSettings::default()
        },
        ..Settings::default()
    };
    let playing_clock = Arc::clone(&clock);
    let mut failure = None;
    let play = async |address, incidents| {
        failure = play(outage, &mut logs, &playing_clock, address, incidents)
            .await
            .err()
    };
    daemon::run(move || Configuration::new(settings.clone()), clock, play)?;
    failure.map_or(Ok(ExitCode::SUCCESS), |error| Err(error.into()))
}

async fn play(
    outage: Outage,
    logs: &mut [Log],
    clock: &FastClock,
    address: SocketAddr,
    incidents: watch::Receiver<Arc<[Incident]>>,
) -> io::Result<()> {
    let plot = outage.plot();
    output::print(&format!(
        "A real control plane, recorded, at {SPEED} times the speed. {plot}\n\
         Status page: http://{address}/   Metrics: http://{address}/metrics\n\n"
    ))?;
    let mut updates = IncidentUpdates::default();
    loop {
        logs.iter_mut()
            .try_for_each(|log| log.write_until(clock.now()))?;
        let incidents = Arc::clone(&incidents.borrow());
        updates.print(&incidents)?;
        let is_told = match outage.is_repaired() {
            true => incidents.iter().all(|it| it.ended_at.is_some()),
            false => incidents
                .iter()
                .any(|it| it.severity >= IncidentSeverity::Warning),
        };
        if clock.now() >= clock.end && is_told {
            return output::print(&format!(
                "The recording has ended. Still serving http://{address}/ until Ctrl-C.\n"
            ));
        }
        tokio::time::sleep(WRITE_EVERY).await;
    }
}

struct Log {
    file: File,
    /// Those that are still to be written, last first.
    lines: Vec<(Time, Vec<u8>)>,
}

impl Log {
    fn new(path: &Path, text: &[u8]) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let (mut calendar, mut time) = (Calendar::new(TimeZone::UTC, Some(YEAR), Time::MAX), None);
        let mut lines = Vec::new();
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let (mut decoder, mut stamp) = (Decoder::default(), None);
            decoder.feed(line, &mut |event| stamp = event.stamp);
            decoder.finish(&mut |event| stamp = event.stamp);
            time = stamp.and_then(|stamp| calendar.time(stamp, time)).or(time);
            lines.extend(time.map(|time| (time, line.to_vec())));
        }
        lines.reverse();
        Ok(Self {
            file: File::create(path)?,
            lines,
        })
    }

    fn write_until(&mut self, now: Time) -> io::Result<()> {
        let due: Vec<u8> = std::iter::from_fn(|| self.lines.pop_if(|(time, _)| *time <= now))
            .flat_map(|(_, line)| line)
            .collect();
        self.file.write_all(&due)
    }
}

/// Runs fast from the start of the recording to its end, and at the usual pace after that.
struct FastClock {
    started: (Instant, SystemTime),
    start: Time,
    end: Time,
    /// It stands still soon after the end, or the silence would pass for a repair.
    stops: bool,
}

impl FastClock {
    fn new(start: Time, end: Time, stops: bool) -> Self {
        Self {
            started: (Instant::now(), SystemTime::now()),
            start,
            end,
            stops,
        }
    }

    fn after(&self, real: Duration) -> Time {
        let (real, length) = (Span::from(real), self.end - self.start);
        let time = self.start + real + (real * (SPEED - 1)).min(length);
        if self.stops {
            time.min(self.end + RUN_ON)
        } else {
            time
        }
    }
}

impl Clock for FastClock {
    fn now(&self) -> Time {
        self.after(self.started.0.elapsed())
    }

    fn steady(&self) -> Span {
        self.now() - self.start
    }

    fn at(&self, file_time: Time) -> Time {
        self.after((file_time - Time::from(self.started.1)).duration())
    }
}
