// Holds back a chart that makes units, and those units: fixed tracks would miss the next change of its values.
import { describe } from '../../../../controllers/engine/index.ts';
import { stringAt } from '../../../../internal/json.ts';
import { remembered } from '../../../../internal/remember.ts';
import { folderOrigin } from '../../../shared/rendering.ts';
import { filesOf, mentions } from '../../mentions.ts';
import type { Context } from '../context.ts';
import type { Draft } from '../tracks/common.ts';
import { isInCheckout } from './checkout.ts';
import { type FluxObject, UNIT_API } from './objects.ts';

const ADVICE = 'which fixed tracks would not follow: have its templates print tracks, or leave it to Flux';

/** A checkout shows this only for the charts that are in it. */
async function holdBackInCheckout(context: Context, root: string, drafts: Map<FluxObject, Draft>) {
  const { sources, supplier } = context.environment;
  const files = filesOf(sources, await supplier.snapshot(folderOrigin(root)));
  const answers = new Map<string, Promise<boolean>>();
  for (const [{ notes }, { spec, source }] of drafts) {
    if (spec?.renderer !== 'Helm' || !source) continue;
    const [repository = '', reference = '', folder = ''] = ['repository', 'reference', 'subPath'].map((key) =>
      stringAt(spec, key),
    );
    if (
      isInCheckout(context, source, { repository, reference }) &&
      (await remembered(answers, folder, () => mentions(files, folder, UNIT_API)))
    )
      notes.fault(`its chart makes Flux's units from its values, ${ADVICE}`);
  }
}

export async function holdBackChartsOfUnits(context: Context, drafts: Map<FluxObject, Draft>): Promise<void> {
  if (context.checkout) return holdBackInCheckout(context, context.checkout.root, drafts);
  for (const { parent, notes } of drafts.keys()) {
    // A chart that installs Flux is converted with no track.
    if (parent?.kind !== 'HelmRelease' || (!drafts.get(parent)?.spec && parent.notes.converted)) continue;
    parent.notes.fault(`its chart makes Flux's units from its values, ${ADVICE}`);
    notes.fault(`the chart of the ${describe(parent)} makes it from its values, ${ADVICE}`);
  }
}
