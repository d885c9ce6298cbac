// The reasons to think that Git did not mean to drop a child. Each is as narrow as its evidence.
import { canonicalJson } from '../../../internal/json.ts';
import { hasWord } from '../../../internal/text.ts';
import { decodeDataOrEmpty } from '../model/child-data.ts';
import { unavailableApiOf } from '../model/identity.ts';
import { resourceName, type Child } from '../model/model.ts';
import type { Remark } from '../plan/declare.ts';
import { unreadableFileFor } from './evidence.ts';
import type { PruneInput } from './input.ts';

type Doubt<Input = PruneInput> = (child: Child, input: Input) => string | undefined;
type Files = Pick<PruneInput, 'declared' | 'fetchFailed'>;

const namesake = (remarks: Remark[], child: Child) =>
  remarks.find(({ identity }) => identity && identity.name === child.identity?.name);

const failedFetch: Doubt<Files> = (_, { fetchFailed }) =>
  fetchFailed ? 'the repository cannot be fetched' : undefined;

const fileWithErrors: Doubt<Files> = (child, { declared }) => {
  const file = unreadableFileFor(declared.rendering, child) ?? namesake(declared.errors, child)?.file;
  return file && `some files have errors, and may still declare the objects (${file})`;
};

/** Git has no empty folders, so moving a track's last file away removes its path. So does a typo in subPath. */
const missingPath: Doubt = (_, { declared }) =>
  declared.rendering.pathMissing ? 'the path does not exist' : undefined;

const unknownKind: Doubt = (child, { declared }) =>
  namesake(declared.unknownKinds, child) &&
  'objects of the same name are of unknown kinds, which may be typos for these';

/** While its API is down, nothing tells whether a flag ignores the kind, or the resource is protected. */
const silentApi: Doubt = ({ identity }, { catalog }) => {
  const api = identity && unavailableApiOf(catalog, identity);
  return api && `the API ${api} does not answer`;
};

const firstOf =
  <Input>(...doubts: Doubt<Input>[]): Doubt<Input> =>
  (child, input) =>
    doubts.map((doubt) => doubt(child, input)).find(Boolean);

/** Whether this track still declares the child. Such a doubt stops a hand-over too. */
export const doubtAboutFiles = firstOf(failedFetch, fileWithErrors);

/** These stop a deletion, but not a hand-over, which loses nothing. */
export const doubtAboutDeletion = firstOf(missingPath, unknownKind, silentApi);

/** An object whose file has errors stays as it was last applied, and so still needs what that manifest names. */
export function doubtAboutUse(input: PruneInput): (child: Child) => string | undefined {
  const { children, declared } = input;
  const frozen = children.dropped
    .filter((child) => unreadableFileFor(declared.rendering, child) !== undefined)
    .map((user) => ({ user, text: canonicalJson(decodeDataOrEmpty(user.spec.data)) }));
  return ({ spec }) => {
    const found = frozen.find(({ text }) => hasWord(text, spec.name));
    return (
      found && `some files have errors, so ${resourceName(found.user)} is not updated and may use the objects`
    );
  };
}
