//! Compares stored blocks with the records. The index is no part of the chain, and an edited one
//! could hide a call from figures and lists.

use std::collections::BTreeMap;
use std::path::Path;

use super::build::Snapshot;
use super::file::IndexFile;
use super::{BlockInfo, BlockPart, StoredBlock};
use crate::store::Files;
use crate::{Error, Log, Source};

/// The blocks that differ from their records.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct IndexFaults {
    /// Those in this machine's file. They have been deleted, and so will be built again.
    pub deleted: Vec<BlockInfo>,
    /// Those in the source's own database, which no reader writes to.
    pub shared: Vec<BlockInfo>,
}

/// Checks the blocks of `logs` that a reader with the data folder `data` would use.
pub fn check_index(
    source: &mut dyn Source,
    logs: &[Log],
    data: &Path,
) -> Result<IndexFaults, Error> {
    let (path, mut faults) =
        (Files::under(data).index(&source.index_name()?), IndexFaults::default());
    let mut snapshots = Snapshot::take_all(source)?;
    snapshots.retain(|snapshot| logs.iter().any(|log| log.id == snapshot.log.id));
    if path.exists() {
        let mut file = IndexFile::open(path)?;
        let own = file.list()?;
        faults.deleted = differing(source, &snapshots, &own, |_, block| file.read_whole(block))?;
        faults.deleted.iter().try_for_each(|block| file.delete(block))?;
    }
    let shared = source.shared_blocks()?;
    faults.shared = differing(source, &snapshots, &shared, |source, block| {
        let mut read =
            |part| source.read_shared_blocks(&[block], part).map(|mut it| it.pop().flatten());
        let parts = read(BlockPart::Calls)?.zip(read(BlockPart::Grams)?);
        Ok(parts.map(|(calls, grams)| StoredBlock { info: block.clone(), calls, grams }))
    })?;
    Ok(faults)
}

fn differing(
    source: &mut dyn Source,
    logs: &[Snapshot],
    blocks: &[BlockInfo],
    mut read: impl FnMut(&mut dyn Source, &BlockInfo) -> Result<Option<StoredBlock>, Error>,
) -> Result<Vec<BlockInfo>, Error> {
    let mut differing = Vec::new();
    let fitting = Snapshot::fitting(logs, source, blocks)?.into_iter().map(BTreeMap::into_values);
    for (log, blocks) in logs.iter().zip(fitting) {
        for block in blocks {
            let built = log.build_again(source, &block)?;
            // A pruning or a reader may have changed the block since it was listed.
            if read(source, &block)?.is_some_and(|stored| stored.info == block && stored != built) {
                differing.push(block);
            }
        }
    }
    Ok(differing)
}
