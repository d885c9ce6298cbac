// The sections of `gittrack status NAME` on where the objects come from, and on hooks.
import type { Track } from '../../controllers/core/model/model.ts';
import { displayUrl } from '../../internal/sources/git/url.ts';
import { shortSha } from '../../internal/text.ts';
import { fields, table } from '../shared/layout.ts';
import { type Line, styled } from '../shared/terminal.ts';

const HOOK_STYLES = { Pending: 'dim', Running: 'yellow', Succeeded: 'green', Failed: 'red' } as const;

export function sourceSummary(track: Track): Parameters<typeof fields>[0] {
  const {
    spec,
    status: { tag, chart, release },
  } = track;
  const wanted = spec.helm?.chart;
  const range = wanted?.version && wanted.version !== chart?.version ? ` (${wanted.version})` : '';
  return [
    ['Repository', spec.repository && displayUrl(spec.repository)],
    ['Reference', spec.reference && spec.reference + (tag ? `, which is ${tag}` : '')],
    ['Signed by', spec.verify && `a key in the Secret ${spec.verify.secretName}`],
    ['Path', spec.subPath],
    [
      'Chart',
      wanted &&
        `${[wanted.name, chart?.version].filter(Boolean).join(' ')}${range} from ${displayUrl(wanted.repository)}`,
    ],
    ['Digest', chart?.digest],
    [
      'Release',
      release &&
        `${release.name}, number ${release.number} (${release.isUpgrade ? 'an upgrade' : 'an install'})`,
    ],
  ];
}

/** The track's own chart is in the summary. */
export function inputLines({ status: { inputs = [], chart } }: Track): Line[] {
  const others = inputs.filter(
    ({ revision }) => revision !== `${chart?.version ?? ''}@${chart?.digest ?? ''}`,
  );
  return table(
    others.map(({ kind, name, reference, revision }) => [
      `  ${kind}`,
      styled('yellow', kind === 'Secret' || kind === 'ConfigMap' ? revision : shortSha(revision)),
      [name, reference].filter(Boolean).join(' '),
    ]),
  );
}

export function hookLines({ status: { hookRun, deleteRun } }: Track): Line[] {
  const shown =
    (deleteRun ?? hookRun)?.hooks.filter(({ phase, state }) => phase !== 'SyncFail' || state !== 'Pending') ??
    [];
  return table(
    shown.map(({ phase, state, name }) => [`  ${phase}`, styled(HOOK_STYLES[state], state), name]),
  );
}
