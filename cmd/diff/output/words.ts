// The sentences that the text and the Markdown have in common.
import { describe } from '../../../controllers/engine/index.ts';
import { count, firstFew, shortSha } from '../../../internal/text.ts';
import { ACTIONS, type Change, type Report, type Restart } from '../findings.ts';
import { whyRestart } from '../plan/restarts.ts';

export function sourceOf(revision: string | undefined): string {
  // The revision of a chart or an artifact has a digest.
  const noun = revision?.includes('sha256:') ? 'version' : 'commit';
  return revision ? `${noun} ${shortSha(revision)}` : 'the working tree';
}

/** `2 to create`, and so on. */
export function tallyOf({
  changes,
  restarts = [],
  encryptedFiles = [],
  notCompared = [],
}: Pick<Report, 'changes'> & Partial<Report>): string[] {
  const actions = ACTIONS.flatMap((action) => {
    const { length } = changes.filter((change) => change.action === action);
    return length === 0
      ? []
      : action === 'unknown'
        ? `${length} that may be deleted`
        : `${length} to ${action}`;
  });
  return [
    ...actions,
    ...(actions.length === 0 && restarts.length > 0 ? [`${restarts.length} to restart`] : []),
    ...(encryptedFiles.length > 0 ? [`${count(encryptedFiles.length, 'encrypted file')} changed`] : []),
    ...(notCompared.length > 0 ? [`${count(notCompared.length, 'track')} not compared`] : []),
  ];
}

export const titleOfChange = ({ action, identity, file }: Change) =>
  `${action} ${describe(identity)}${file ? ` (${file})` : ''}`;

/** What to know of a change besides its diff. */
export function notesOn(change: Change, waits = false): string[] {
  const restart = whyRestart(change.identity, change);
  return [
    change.note,
    restart && `its pods ${waits ? 'would restart' : 'restart'}, because ${restart}`,
  ].flatMap((text) => text || []);
}

export const aboutRestart = ({ identity, reason }: Restart) =>
  `${describe(identity)} restarts its pods, because ${reason}`;

export const aboutEncryptedFile = ({ file, state, values }: Report['encryptedFiles'][number]) =>
  `${file} is ${state}: ${firstFew(values, 20)}`;
