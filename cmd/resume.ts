import { foreseeChoice, hasGate, titleOf, whyNotNewest } from '../controllers/engine/index.ts';
import { shortSha } from '../internal/text.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import {
  asResumed,
  driftBeforeResume,
  requireAsShown,
  resume,
  resumptionOf,
} from './shared/changes/actions.ts';
import { paragraph, tell, wrap } from './shared/display/layout.ts';
import { confirm, print } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';

interface ResumeFlags extends ClusterFlags {
  yes?: boolean;
}

export async function run(name: string, flags: ResumeFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const resumption = resumptionOf(track);
  if (!resumption) {
    print(paragraph(`${titleOf(track)} is not suspended, pinned or rolled back.`));
    return 0;
  }

  const { lines, heading, reverts, warning } = await driftBeforeResume(cluster, track);
  if (warning) tell('warning', warning);
  if (lines.length > 0) {
    print([...paragraph(heading), ...lines.flatMap((line) => wrap('  - ', line))]);
    const mayAsk = reverts && !flags.yes && process.stdin.isTTY && process.stdout.isTTY;
    if (mayAsk) {
      if (!(await confirm('Go ahead?'))) throw new Error('the track stays suspended');
      await requireAsShown(cluster, track);
      if ((await driftBeforeResume(cluster, track)).lines.some((line) => !lines.includes(line)))
        throw new Error('the drift has changed since it was shown, so the track stays suspended: look again');
    }
  }
  await resume(cluster, track);
  const { pin, retried } = resumption;
  if (pin) print(paragraph(`Ended the pin to ${shortSha(pin.revision)}.`));
  if (retried) print(paragraph(`Trying ${retried.what} again.`));
  print(paragraph(`Resumed ${titleOf(track)}.`));
  // This fetches nothing, so it works while Git is out of reach, and cannot tell what the gates will say.
  const choice = foreseeChoice(asResumed(track));
  for (const reason of whyNotNewest(choice)) tell('note', reason);
  if (choice.state === 'newest unusable' && hasGate(track))
    tell(
      'note',
      "a change in the newest revision must pass the track's gates, as `gittrack status` will show",
    );
  return 0;
}
