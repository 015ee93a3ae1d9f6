//! Masks a file that a host is still writing.

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, test_kill_process};

use crate::Channel;
use crate::channel::PIECE_BYTES;

const INTERVAL: Duration = Duration::from_millis(25);

/// How long the host may go on writing once the process has ended.
const GRACE: Duration = Duration::from_secs(2);

/// Copies a growing file for as long as the process lives whose output it holds.
pub fn follow(mut channel: Channel, process: i32) -> io::Result<()> {
    let is_alive = || Pid::from_raw(process).is_some_and(|id| test_kill_process(id).is_ok());
    let (mut piece, mut last_alive) = (vec![0; PIECE_BYTES], Instant::now());
    loop {
        let is_over = last_alive.elapsed() > GRACE && !is_alive();
        while channel.advance(&mut piece)? > 0 {}
        if is_over {
            channel.end();
            return Ok(());
        }
        channel.pause_if_quiet()?;
        if is_alive() {
            last_alive = Instant::now();
        }
        thread::sleep(INTERVAL);
    }
}
