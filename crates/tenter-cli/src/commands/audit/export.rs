//! `tenter export`: sends the log on this machine to a team's database or to a collector.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgGroup, Args};
use indicatif::ProgressBar;
use tenter_audit::{Source, Store, printable};
use tenter_export::{Collector, Destination, Error, OpenSessions, Prompts, with_jitter};

use super::POLL;
use super::output::{counted, progress_bar, tell};
use super::select::{data_folder, team};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(group(ArgGroup::new("destination").required(true)))]
pub(crate) struct Export {
    /// To a team's database, named as for psql [default: $TENTER_POSTGRES_URL, or PGHOST and such]
    #[arg(long, value_name = "URL", group = "destination")]
    postgres: Option<Option<String>>,
    /// As traces, to the collector that the OTEL_EXPORTER_OTLP_* variables name
    #[arg(long, group = "destination")]
    otlp: bool,
    /// Send prompts and answers too. They stay on this machine otherwise
    #[arg(long)]
    with_prompts: bool,
    /// Go on to send records as they come, and wait out interruptions
    #[arg(short, long)]
    follow: bool,
}

impl Export {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let data = data_folder()?;
        let open_sessions = if self.follow { OpenSessions::Wait } else { OpenSessions::Send };
        let mut job = Job {
            destination: match self.postgres {
                Some(url) => Box::new(team(url)?),
                None => Box::new(Collector::from_environment(&data, open_sessions)?),
            },
            store: Store::create(&data)?,
            prompts: if self.with_prompts { Prompts::Send } else { Prompts::Withhold },
            sent: 0,
        };
        let bar = progress_bar();
        if self.follow {
            return Err(job.follow(&bar).into());
        }
        let outcome = job.catch_up(&bar);
        bar.finish_and_clear();
        if outcome.is_ok() || job.sent > 0 {
            let prompts = if self.with_prompts { "with" } else { "without" };
            writeln!(io::stdout(), "Sent {}, {prompts} prompts.", counted(job.sent, "record"))?;
        }
        outcome?;
        Ok(ExitCode::SUCCESS)
    }
}

struct Job {
    destination: Box<dyn Destination>,
    store: Store,
    prompts: Prompts,
    sent: u64,
}

impl Job {
    /// Sends all that is on record now.
    fn catch_up(&mut self, bar: &ProgressBar) -> Result<(), Error> {
        for log in self.store.logs()? {
            bar.set_length(log.last.unsigned_abs());
            loop {
                let progress = self.destination.send(&mut self.store, &log, self.prompts)?;
                self.sent += progress.records;
                bar.set_position(progress.position.unsigned_abs());
                if progress.is_complete {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Goes on until an error that waiting will not mend.
    fn follow(&mut self, bar: &ProgressBar) -> Error {
        let mut backoff = POLL;
        loop {
            let pause = match self.catch_up(bar) {
                Ok(()) => {
                    backoff = POLL;
                    POLL
                }
                Err(error) if error.is_passing() => {
                    backoff = LONGEST_PAUSE.min(backoff * 2);
                    let (error, pause) = (printable(&error.to_string()), with_jitter(backoff));
                    bar.suspend(|| tell(format!("tenter: {error}; trying again in {pause:.1?}")));
                    pause
                }
                Err(error) => return error,
            };
            std::thread::sleep(pause);
        }
    }
}
