// One resource against the manifest that its child has from Git. It needs no fetch and no dry run, and so stays live.
import { guessUpdate } from '../../../../controllers/engine/apply/foresee.ts';
import { decodeDataOrEmpty } from '../../../../controllers/engine/model/child-data.ts';
import type { Child } from '../../../../controllers/engine/model/model.ts';
import { mayHaveDrifted } from '../../../../controllers/engine/report/views/drift.ts';
import type { LiveResource } from '../../../../controllers/engine/report/views/resource.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { hiddenIn } from '../../../diff/findings.ts';
import { targetOf, UNREADABLE } from '../../../shared/resources.ts';
import type { ResourceView } from '../../protocol/views.ts';
import { diffLines } from '../actions/comparison.ts';
import type { Context } from '../live/contexts.ts';

const ABOUT_SECRETS =
  "A Secret's values are hidden, and not compared here. The track's Diff tab tells which of them differ.";

export function manifestLines(child: Child): string[] {
  const { identity, spec } = child;
  const lines =
    identity && diffLines({ identity, after: decodeDataOrEmpty(spec.data), hidden: hiddenIn(child) });
  return (lines ?? []).filter((line) => !line.startsWith('@@')).map((line) => line.replace(/^\+/, ''));
}

export async function diffOf(
  { client }: Context,
  catalog: Catalog | undefined,
  { child, live, unreadable }: LiveResource,
): Promise<ResourceView['diff']> {
  if (unreadable) {
    const kind = unreadable === UNREADABLE.forbidden ? 'forbidden' : 'error';
    return { obstacle: { kind, message: `The live resource cannot be compared: ${unreadable}.` }, lines: [] };
  }
  const target = catalog && targetOf(child, catalog);
  if (!target) return { obstacle: { kind: 'error', message: 'The manifest cannot be applied.' }, lines: [] };
  const sides = { identity: target.identity, hidden: hiddenIn(child) };
  if (!live)
    return { lines: diffLines({ ...sides, after: target.object }), note: 'The resource does not exist.' };
  const note = target.lacksValues ? ABOUT_SECRETS : undefined;
  // The server respells values and fills in defaults, which a guess would take for differences.
  const isApplied = child.status.applied?.digest === target.digest;
  if (isApplied && !mayHaveDrifted(child, target, live)) return { lines: [], note };
  return {
    lines: diffLines({ ...sides, before: live, after: await guessUpdate(client, target, live) }),
    note,
  };
}
