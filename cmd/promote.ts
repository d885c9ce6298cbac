import { titleOf } from '../controllers/engine/index.ts';
import { compareWithCluster } from './diff/compare.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import { promote } from './shared/changes/actions.ts';
import { previewPromotion } from './shared/changes/promotions.ts';
import { showRevision } from './shared/changes/revisions.ts';
import { paragraph, tell } from './shared/display/layout.ts';
import { confirm, print } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';
import type { FetchFlags } from './shared/rendering.ts';

interface PromoteFlags extends ClusterFlags, FetchFlags {
  yes?: boolean;
}

export async function run(trackName: string, text: string | undefined, flags: PromoteFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, trackName);
  const { target, name, subject, report, warnings, notes } = await previewPromotion(
    cluster,
    track,
    text,
    (asked) => compareWithCluster(cluster, asked, flags),
  );
  print([...paragraph(`Promoting ${name} to ${titleOf(track)}${subject ? `: ${subject}` : ''}`), '']);
  if (report) showRevision(report);
  for (const warning of warnings) tell('warning', warning);
  for (const note of notes) tell('note', note);
  if (!flags.yes && !(await confirm(`Promote ${name}, past the evidence?`)))
    throw new Error('nothing was promoted');
  await promote(cluster, track, target);
  print(paragraph(`Promoted ${name}. The track follows again once its upstreams have caught up.`));
  return 0;
}
