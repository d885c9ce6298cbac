import { expect, test } from 'vitest';
import { revisionBefore } from '../../cmd/shared/changes/revisions.ts';

const OUTCOMES = { '!': 'Failed', '<': 'RolledBack', '?': 'Superseded' };

/** Newest first. A letter is a change, and a digit tells its commits apart. */
const historyOf = (text: string) =>
  text.split(' ').map((word) => ({
    revision: word.replace(/\W/, ''),
    fingerprint: `${word[0]}/${word[0]}`,
    outcome: OUTCOMES[word.at(-1)] ?? 'Healthy',
    isSynced: word.endsWith('?'),
  }));

test.for([
  ['the one before', 'c b a', 'b'],
  ['not one that failed', 'c b! a', 'a'],
  ['a healthy one before one that was only applied', 'c b? a', 'a'],
  ['one that was only applied, where none was healthy', 'c b! a?', 'a'],
  ['not one that declares the same', 'b2 b1 a2 a1', 'a2'],
  ['none that came after the pinned one', 'a c< b a', undefined],
  ['the one before the pinned one', 'b d< c b a', 'a'],
  ['the same where the history has dropped the pinned commit', 'b2 d< c b1 a', 'a'],
  ['none where the pinned one is older than the history', 'a c< b', undefined],
  ['none that came after the commit to which the branch was reset', 'a b a', undefined],
  ['what a revert has undone', 'a2 b a1', 'b'],
  ['what ran before a fix', 'd a c< b a', 'a'],
])('a rollback offers %s', ([, history, expected]) => {
  expect(revisionBefore({ status: { history: historyOf(history) } })?.revision).toBe(expected);
});
