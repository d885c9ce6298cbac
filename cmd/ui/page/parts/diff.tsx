import type { Comparison, ShownChange } from '../../protocol/plans.ts';
import { Callout, sentence } from './notice.tsx';
import { Paged } from './paged.tsx';
import type { Tone } from './state.tsx';

const LINE_CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

interface CodeProps {
  label: string;
  lines: string[];
  isDiff?: boolean;
}

export const Code = ({ label, lines, isDiff }: CodeProps) => (
  <Paged items={lines} size={500}>
    {(shown) => (
      <pre class="code" role="group" aria-label={label}>
        {shown.map((line, index) => (
          <span key={index} class={isDiff ? LINE_CLASSES[line.charAt(0)] : undefined}>
            {`${line}\n`}
          </span>
        ))}
      </pre>
    )}
  </Paged>
);

const ACTION_TONES: Partial<Record<ShownChange['action'], Tone>> = {
  create: 'good',
  update: 'busy',
  recreate: 'bad',
  prune: 'bad',
  hold: 'warn',
  unknown: 'bad',
};

/** With more, each change starts as one line. */
const MOST_OPEN = 10;

const Change = ({ change, isOpen }: { change: ShownChange; isOpen: boolean }) => (
  <details class="panel change" open={isOpen}>
    <summary>
      <span class={`tag ${ACTION_TONES[change.action] ?? 'idle'}`}>{change.action}</span>{' '}
      <strong>{change.object}</strong>{' '}
      <span class="quiet">{[change.track, change.file].filter(Boolean).join(' · ')}</span>
    </summary>
    {change.notes.map((note) => (
      <p key={note}>{sentence(note)}</p>
    ))}
    {change.lines.length > 0 && <Code label={`Diff of ${change.object}`} lines={change.lines} isDiff />}
  </details>
);

export const Notes = ({ notes, tone = 'idle' }: { notes: string[]; tone?: Tone }) => (
  <Paged items={notes} size={5}>
    {(shown) =>
      shown.map((note) => (
        <Callout key={note} tone={tone}>
          {sentence(note)}
        </Callout>
      ))
    }
  </Paged>
);

/** What deletes comes first, so that it is never behind "Show more". */
const deletionsFirst = (changes: ShownChange[]) =>
  changes.toSorted(
    (a, b) => Number(ACTION_TONES[b.action] === 'bad') - Number(ACTION_TONES[a.action] === 'bad'),
  );

export const Changes = ({ summary, changes, errors, notes }: Comparison) => (
  <div class="stack">
    <p>
      <strong>{summary}</strong>
    </p>
    <Notes notes={errors} tone="bad" />
    <Paged items={deletionsFirst(changes)} size={50}>
      {(shown) =>
        shown.map((change, index) => (
          <Change key={index} change={change} isOpen={changes.length <= MOST_OPEN} />
        ))
      }
    </Paged>
    <Notes notes={notes} />
  </div>
);
