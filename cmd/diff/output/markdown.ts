// The report as a pull request's comment. All text from Git or a cluster stands in code blocks, where no host looks for
// HTML, mentions or commands.
import { describe, isDataKind } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { count, printable, shortSha, truncate } from '../../../internal/text.ts';
import type { Change, Report } from '../findings.ts';
import { unifiedDiff } from './unified.ts';
import { aboutEncryptedFile, aboutRestart, sourceOf, tallyOf, titleOfChange } from './words.ts';

/** GitHub takes 65,536 characters, and an old Gitea on MySQL 65,535 bytes. The rest is for a line of the user's own. */
export const MOST_BYTES = 65_000;
/** Kept back from the deletions, so that every other section can at least say what it lacks. */
const RESERVE_BYTES = 4000;
/** For a section's title, fences and the line about what is cut. */
const FRAME_BYTES = 300;
const LINE_LENGTH = 1000;
/** A longer run would make each fence as long. */
const BACKTICKS = /`{20,}/g;

const bytesOf = (lines: string[]) => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
const safe = (line: string) => truncate(printable(line), LINE_LENGTH).replace(BACKTICKS, '`…`');
/** GitLab reads a line that begins with `/` as a command, and `>>>` as a quotation, so each line begins with our own text. */
const item = (text: string) => safe(`- ${text}`);
const withNote = (change: Change) => item(titleOfChange(change) + (change.note ? `: ${change.note}` : ''));

function codeBlock(lines: string[], language = 'text'): string[] {
  const longest = lines
    .flatMap((line) => line.match(/`+/g) ?? [])
    .reduce((most, { length }) => Math.max(most, length), 2);
  const fence = '`'.repeat(longest + 1);
  return [fence + language, ...lines, fence];
}

/** The groups that fit, in their order. */
function fitting<T>(groups: T[], linesOf: (group: T) => string[], bytes: number): T[] {
  let left = bytes;
  return groups.filter((group) => {
    const size = bytesOf(linesOf(group));
    if (size <= left) left -= size;
    else return false;
    return true;
  });
}

const folded = (title: string, body: string[]) => [
  '<details>',
  `<summary>${title}</summary>`,
  '',
  ...body,
  '',
  '</details>',
  '',
];

function list(title: string, lines: string[], bytes: number, isFolded = false): string[] {
  if (lines.length === 0) return [];
  const shown = fitting(lines, (line) => [line], bytes - FRAME_BYTES);
  const cut =
    shown.length < lines.length ? ['', `${lines.length - shown.length} of these are left out for size.`] : [];
  const body = [...(shown.length > 0 ? codeBlock(shown) : []), ...cut];
  return isFolded
    ? folded(`${title} (${lines.length})`, body)
    : [`**${title}** (${lines.length})`, '', ...body, ''];
}

/** Every deletion is accounted for. Where they do not fit one to a line, they are told in ever fewer words. */
function deletions(changes: Change[], bytes: number): string[] {
  if (changes.length === 0) return [];
  const sorted = changes.toSorted((a, b) => Number(isDataKind(b.identity)) - Number(isDataKind(a.identity)));
  const groups = (keyOf: (change: Change) => string) =>
    groupBy(sorted, keyOf).map((group) => ({ key: keyOf(group[0]), group }));
  const byKind = ({ action, identity }: Change) => `${action} ${identity.kind}`;
  const byPlace = (change: Change) =>
    byKind(change) + (change.identity.namespace ? ` in ${change.identity.namespace}` : '');
  const counted = (keyOf: (change: Change) => string) => () =>
    groups(keyOf).map(({ key, group }) => item(`${key}: ${count(group.length, 'object')}`));
  const names = ({ key, group }: { key: string; group: Change[] }) =>
    groupBy([...group.entries()], ([index]) => String(Math.floor(index / 3))).map((row, index) =>
      safe(`${index === 0 ? `- ${key}:` : ' '} ${row.map(([, { identity }]) => identity.name).join(' ')}`),
    );
  const forms = [
    { lines: () => sorted.map(withNote), remark: '' },
    { lines: () => groups(byPlace).flatMap(names), remark: 'Their files and notes are left out for size.' },
    ...[byPlace, byKind, ({ action }: Change) => action].map((keyOf) => ({
      lines: counted(keyOf),
      remark: 'Their names alone are more than a comment holds, so all are counted here.',
    })),
  ];
  for (const form of forms) {
    const lines = form.lines();
    if (bytesOf(lines) <= bytes - FRAME_BYTES)
      return [
        `**Deletions** (${changes.length})`,
        '',
        ...codeBlock(lines),
        '',
        ...(form.remark ? [form.remark, ''] : []),
      ];
  }
  return [];
}

/** An update says more in fewer lines than a new object does, so it gets room first. */
function diffs(changes: Change[], bytes: number): string[] {
  const all = changes
    .map((change) => ({ change, diff: unifiedDiff(change).slice(2) }))
    .filter(({ diff }) => diff.length > 0)
    .map(({ change, diff }) => ({
      change,
      lines: [`# ${titleOfChange(change)}, by ${change.track ?? 'its track'}`, ...diff, ''].map(safe),
    }));
  if (all.length === 0) return [];
  const byWorth = all.toSorted(
    (a, b) => Number(!a.change.before) - Number(!b.change.before) || a.lines.length - b.lines.length,
  );
  const shown = new Set(fitting(byWorth, ({ lines }) => lines, bytes - FRAME_BYTES));
  const lines = all.filter((one) => shown.has(one)).flatMap((one) => one.lines);
  const cut =
    shown.size < all.length
      ? [
          `${all.length - shown.size} of ${count(all.length, 'diff')} left out for size. Without \`-o markdown\`, all is printed.`,
          '',
        ]
      : [];
  return [
    ...(shown.size > 0 ? folded(`Diffs (${shown.size})`, codeBlock(lines.slice(0, -1), 'diff')) : []),
    ...cut,
  ];
}

function summary(report: Report): string[] {
  const { comparison, base, revision, errors, tracks } = report;
  const tally = [...(errors.length > 0 ? [count(errors.length, 'error')] : []), ...tallyOf(report)];
  const other = {
    revisions: `commit ${shortSha(base ?? '')}, and no cluster`,
    'dry run': 'the cluster, by dry runs',
    'read-only': 'the cluster. **This is a read-only comparison**',
  };
  // A chart's version is its publisher's text.
  const source = sourceOf(revision).replace(/[^\w. +-]/g, '');
  return [
    `### gittrack: ${tally.join(', ') || 'no change'}`,
    '',
    `Compared ${count(tracks.length, 'track')} at ${truncate(source, 100)} with ${other[comparison]}.`,
    '',
  ];
}

export function asMarkdown(report: Report): string {
  const { changes, errors, notes, restarts, notCompared, encryptedFiles } = report;
  const those = (...actions: Change['action'][]) => changes.filter(({ action }) => actions.includes(action));
  const lines = summary(report);
  const left = () => MOST_BYTES - bytesOf(lines);
  lines.push(...deletions(those('prune', 'hold', 'unknown', 'recreate'), left() - RESERVE_BYTES));
  const lists: [title: string, lines: string[], isFolded?: boolean][] = [
    ['Errors', errors.map(item)],
    ['Not compared', notCompared.map(({ track, reason }) => item(`${track}: ${reason}`))],
    ['Notes', notes.map(item)],
    ['Pods that restart', restarts.map((restart) => item(aboutRestart(restart)))],
    [
      'Hooks that run',
      those('run').map(({ identity, note }) => item(`${describe(identity)}: ${note ?? ''}`)),
    ],
    ['Encrypted files', encryptedFiles.map((file) => item(aboutEncryptedFile(file)))],
    ['Moved or released', those('hand over', 'adopt', 'release').map(withNote), true],
    ['Created or changed', those('create', 'update').map(withNote), true],
  ];
  // No list takes more than half of what is left, so that a long one does not crowd out the rest.
  lists.forEach(([title, items, isFolded], index) => {
    const room = left() - (lists.length - index) * FRAME_BYTES;
    lines.push(...list(title, items, Math.max(room / 2, FRAME_BYTES), isFolded));
  });
  return [
    ...lines,
    ...diffs(
      changes.filter(({ after }) => after),
      left(),
    ),
  ].join('\n');
}
