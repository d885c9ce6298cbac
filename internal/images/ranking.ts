// Which tags of an image a rule takes, and in what order.
import { RE2JS } from 're2js';
import { descendingIn, versionTags } from '../versions.ts';
import { isTag } from './names.ts';

export interface TagRule {
  range?: string | undefined;
  pattern?: string | undefined;
  tag?: string | undefined;
}

/** The tags that the rule takes, the newest first. */
export type Ranking = (tags: string[]) => string[];

/** A count such as `{1000}` makes a short pattern slow. */
const LARGEST_PROGRAM = 1000;

/** Where cosign and others keep what they attach to an image. */
const ATTACHMENT = /^sha256-[\da-f]{64}/;

/** Sorts as text, with each run of digits by its value. */
const sortKeyOf = (order: string) =>
  order.replace(/0*(\d+)/g, (_, digits: string) => String(digits.length).padStart(3, '0') + digits);

function byPattern(pattern: string): Ranking {
  const compiled = RE2JS.compile(pattern);
  if (!Object.hasOwn(compiled.namedGroups(), 'order'))
    throw new Error(String.raw`it needs a group that orders the tags, as in ^main-(?<order>\d+)$`);
  if (compiled.programSize() > LARGEST_PROGRAM) throw new Error('it is too complex; use smaller counts');
  return (tags) =>
    tags
      .flatMap((tag) => {
        const matcher = compiled.matcher(tag);
        const order = !ATTACHMENT.test(tag) && matcher.find() && matcher.group('order');
        return order ? { tag, key: `${sortKeyOf(order)} ${tag}` } : [];
      })
      .sort((a, b) => (a.key < b.key ? 1 : -1))
      .map(({ tag }) => tag);
}

/** Throws where the rule is not valid. */
export function rankingOf({ range, pattern, tag = '' }: TagRule): Ranking {
  if (pattern !== undefined) return byPattern(pattern);
  if (range !== undefined) {
    const descending = descendingIn(range);
    return (tags) => descending(versionTags(range, tags));
  }
  if (!isTag(tag)) throw new Error('it is no tag: use letters, digits, dots, dashes and underscores');
  return (tags) => (tags.includes(tag) ? [tag] : []);
}
