//! Keeps a program's output, masked and in bounded memory.

use std::io::{self, PipeReader, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread;
use std::time::Duration;

use tenter_hooks::{Redact, RedactStream};

use crate::hooks::results::excerpt;

/// How much of the output the model reads. Copilot cuts a hook's context at 10 KiB.
const SHOWN_BYTES: usize = 4000;
/// How much of each end is searched for the lines that matter.
const KEPT_BYTES: usize = 512 * 1024;
/// How long the end of the output is waited for. A daemon of the program's may hold it open.
const LAST_BYTES_WAIT: Duration = Duration::from_secs(1);

/// Standard output and error, in the order in which they were written.
pub(super) struct Output {
    kept: Arc<Mutex<Kept>>,
    ended: mpsc::Receiver<()>,
}

/// Masking comes before any cut, which could leave half a secret that nothing would recognise.
#[derive(Default)]
struct Kept {
    masker: Option<Box<dyn RedactStream>>,
    bytes: Vec<u8>,
    is_cut: bool,
}

/// It fails once nobody wants the output, so that a daemon of the program's is not read for ever.
struct Sink(Weak<Mutex<Kept>>);

impl Output {
    pub(super) fn read(mut pipe: PipeReader, redactor: Option<&dyn Redact>) -> io::Result<Self> {
        let kept = Kept { masker: redactor.map(Redact::stream), ..Kept::default() };
        let (kept, (reading, ended)) = (Arc::new(Mutex::new(kept)), mpsc::channel());
        let mut sink = Sink(Arc::downgrade(&kept));
        thread::Builder::new().spawn(move || {
            let _until_done = reading;
            io::copy(&mut pipe, &mut sink)
        })?;
        Ok(Self { kept, ended })
    }

    /// Call this once the program has ended.
    pub(super) fn into_text(self, redactor: Option<&dyn Redact>) -> String {
        let _ = self.ended.recv_timeout(LAST_BYTES_WAIT);
        let Kept { masker, mut bytes, is_cut } = std::mem::take(&mut *lock(&self.kept));
        if let Some(masker) = masker {
            masker.end(&mut bytes);
        }
        if is_cut {
            bytes.splice(KEPT_BYTES..KEPT_BYTES, *b"\n[... much is left out ...]\n");
        }
        let whole = String::from_utf8_lossy(&bytes);
        let text = match whole.trim() {
            text if text.len() > SHOWN_BYTES => excerpt(text, SHOWN_BYTES),
            text => text.to_owned(),
        };
        match redactor.filter(|redactor| redactor.count_markers(&text) > 0) {
            Some(redactor) => format!("{text}\n\n{}", redactor.notice()),
            None => text,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        let kept = self.0.upgrade().ok_or(io::ErrorKind::BrokenPipe)?;
        let Kept { masker, bytes, is_cut } = &mut *lock(&kept);
        match masker {
            Some(masker) => masker.feed(piece, bytes),
            None => bytes.extend_from_slice(piece),
        }
        if bytes.len() > 3 * KEPT_BYTES {
            bytes.drain(KEPT_BYTES..bytes.len() - KEPT_BYTES);
            *is_cut = true;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}
