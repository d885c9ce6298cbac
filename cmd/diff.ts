import { printable } from '../internal/text.ts';
import { type CompareFlags, compareWithCluster } from './diff/compare.ts';
import { showChanges, unifiedDiff } from './diff/show.ts';
import { type ClusterFlags, connect } from './shared/cluster.ts';
import { tell } from './shared/layout.ts';
import { type Format, printData } from './shared/output.ts';
import { getTrack } from './shared/tracks.ts';

interface DiffFlags extends ClusterFlags, CompareFlags {
  output?: Format;
}

export async function run(name: string, flags: DiffFlags): Promise<number> {
  const cluster = connect(flags);

  const track = await getTrack(cluster, name);
  const { revision, changes, errors, notes } = await compareWithCluster(cluster, track, flags);

  if (flags.output) {
    const items = changes.map(({ identity, action, file, note, ...change }) => ({
      action,
      ...identity,
      file,
      note,
      diff: unifiedDiff({ identity, ...change })
        .map(printable)
        .join('\n'),
    }));
    printData({ revision, changes: items, errors, notes }, flags.output);
  } else showChanges(changes, revision, errors.length);
  for (const error of errors) tell('error', error);
  for (const note of notes) tell('note', note);
  return errors.length > 0 ? 2 : changes.length > 0 ? 1 : 0;
}
