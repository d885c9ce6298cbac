// One resource against the manifest that its child has from Git. It needs no fetch and no dry run, and so stays live.
import type { Drift } from '../../../../api/v1alpha1/child.ts';
import {
  type Child,
  decodeDataOrEmpty,
  guessUpdate,
  type LiveResource,
  mayHaveDrifted,
  type Sync,
  type Target,
  type Track,
} from '../../../../controllers/engine/index.ts';
import { parsePointer } from '../../../../internal/json-path.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { count } from '../../../../internal/text.ts';
import { hiddenIn } from '../../../diff/findings.ts';
import { targetOf } from '../../../shared/reading/resources.ts';
import type { Finding } from '../../protocol/views.ts';
import { diffLines } from '../../previews/comparison.ts';
import type { Context } from '../live/contexts.ts';
import type { ResourceState } from './live-resources.ts';

export function manifestLines(child: Child): string[] {
  const { identity, spec } = child;
  const lines =
    identity && diffLines({ identity, after: decodeDataOrEmpty(spec.data), hidden: hiddenIn(child) });
  return (lines ?? []).filter((line) => !line.startsWith('@@')).map((line) => line.replace(/^\+/, ''));
}

export interface Compared {
  target: Target;
  /** From the live resource to the manifest. */
  lines: string[];
}

export async function diffOf(
  { client }: Context,
  catalog: Catalog | undefined,
  { child, live }: LiveResource,
): Promise<Compared> {
  const target = catalog && targetOf(child, catalog);
  if (!target) throw new Error('The manifest cannot be applied.');
  const sides = { identity: target.identity, hidden: hiddenIn(child) };
  if (!live) return { target, lines: diffLines({ ...sides, after: target.object }) };
  // The server respells values and fills in defaults, which a guess would take for differences.
  const isApplied = child.status.applied?.digest === target.digest;
  if (isApplied && !mayHaveDrifted(child, target, live)) return { target, lines: [] };
  return {
    target,
    lines: diffLines({ ...sides, before: live, after: await guessUpdate(client, target, live) }),
  };
}

function keysIn(drift: Drift | undefined): string[] {
  const paths = (drift?.fields ?? []).map((field) => parsePointer(field) ?? []);
  return paths.flatMap(([field, key]) => (field === 'data' && key !== undefined ? key : []));
}

/** No lines need not mean no difference: not everything is compared, and Git may have dropped the manifest. */
export function findingOf(
  track: Track,
  { child, live, drift = child.status.lastDrift }: ResourceState,
  sync: Sync,
  { lines, target }: Compared,
): Finding | undefined {
  const finding = (state: Finding['state'], title: string, text: string) => ({ state, title, text });
  const lastManifest = 'The manifest here is the last that it had.';
  if (sync.state === 'Held')
    return finding('Held', 'Git no longer declares this resource', `Its deletion is held. ${lastManifest}`);
  if (sync.state === 'Deleting') return finding('Unknown', 'The resource is being deleted', lastManifest);
  if (!live)
    return finding('Missing', 'The resource does not exist', 'All of its manifest is shown as added.');

  const keys = target.lacksValues && sync.state === 'Drifted' ? keysIn(drift) : [];
  if (keys.length > 0)
    return finding(
      'Drifted',
      `The Secret differs from Git in ${count(keys.length, 'key')}: ${keys.join(', ')}`,
      'Its values are hidden.',
    );
  if (target.lacksValues && (lines.length > 0 || track.spec.suspend || sync.state !== 'InSync'))
    return finding(
      'Unknown',
      "The Secret's values are not compared here",
      "They are hidden, and only a diff of the track has Git's.",
    );
  if (lines.length > 0) return undefined;

  if (child.spec.hook || target.strategy === 'never') {
    const why = child.spec.hook ? 'It is a hook' : 'Its update strategy is never';
    return finding('Unknown', 'The resource is not compared', `${why}, so gittrack puts no change back.`);
  }
  return sync.state === 'InSync'
    ? finding(
        'InSync',
        'The live resource matches its manifest',
        'That is the one that the track last applied.',
      )
    : finding(
        'Unknown',
        'No difference shows without a dry run',
        'Yet the resource is not known to be in sync.',
      );
}
