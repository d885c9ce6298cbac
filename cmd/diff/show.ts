// The report for a terminal.
import { describe } from '../../controllers/engine/index.ts';
import { shortSha } from '../../internal/text.ts';
import { paragraph, wrap } from '../shared/display/layout.ts';
import { type Line, print, type Style, styled } from '../shared/display/terminal.ts';
import type { Change, Report } from './findings.ts';
import { unifiedDiff } from './output/unified.ts';
import { aboutEncryptedFile, aboutRestart, notesOn, sourceOf, tallyOf } from './output/words.ts';

const ACTION_STYLES: Record<Change['action'], Style> = {
  create: 'green',
  update: 'yellow',
  recreate: 'red',
  adopt: 'cyan',
  'hand over': 'cyan',
  release: 'cyan',
  prune: 'red',
  hold: 'red',
  unknown: 'red',
  run: 'cyan',
};
const LINE_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

function linesOf(change: Change): Line[] {
  const { action, identity, file } = change;
  return [
    [
      styled(ACTION_STYLES[action], `${action} `),
      styled('bold', describe(identity)),
      file ? ` (${file})` : '',
    ],
    ...notesOn(change).flatMap((text) => wrap('# ', text, { repeatHead: true })),
    ...unifiedDiff(change).map((line, index) =>
      styled(index < 2 ? 'dim' : LINE_STYLES[line.charAt(0)], line),
    ),
    '',
  ];
}

function showTally(tally: string[], source: string, errors: number): void {
  if (tally.length > 0) print(paragraph(`With ${source}: ${tally.join(', ')}.`));
  else if (errors === 0) print([`No difference from ${source}.`]);
}

/** The changes of one track. */
export function showChanges(changes: Change[], revision: string | undefined, errors: number): void {
  for (const change of changes) print(linesOf(change));
  showTally(tallyOf({ changes }), sourceOf(revision), errors);
}

function section(title: string, items: string[]): Line[] {
  return items.length > 0 ? [styled('bold', title), ...items.flatMap((text) => wrap('  ', text)), ''] : [];
}

export function showReport(report: Report): void {
  const { changes, tracks, base, revision, comparison, errors } = report;
  const isWide = tracks.length > 1 || base !== undefined;
  changes.forEach((change, index) => {
    if (isWide && change.track !== changes[index - 1]?.track)
      print([styled('bold', `== ${change.track ?? ''}`), '']);
    print(linesOf(change));
  });
  if (isWide) print(section('Restarts:', report.restarts.map(aboutRestart)));
  print(section('Encrypted files:', report.encryptedFiles.map(aboutEncryptedFile)));
  const label = {
    revisions: `, against ${shortSha(base ?? '')}`,
    'read-only': ', in a read-only comparison',
    'dry run': '',
  };
  showTally(tallyOf(report), sourceOf(revision) + label[comparison], errors.length);
}
