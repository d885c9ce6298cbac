// The reasons to think that Git did not mean to drop a child. Each is as narrow as its evidence.
import { canonicalJson } from '../../../../internal/json.ts';
import { hasWord } from '../../../../internal/text.ts';
import { decodeDataOrEmpty } from '../../model/child-data.ts';
import { unavailableApiOf } from '../../model/identity.ts';
import { fileOf, ownerOf, resourceName, type Child } from '../../model/model.ts';
import type { Remark } from '../../model/declared/declare.ts';
import { unreadableFileFor } from './evidence.ts';
import type { PruneInput } from './input.ts';
import { mayClaim } from './new-owners.ts';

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
  const { children, declared, neighbourhood, inventory } = input;
  const own = children.dropped.filter((child) => unreadableFileFor(declared.rendering, child) !== undefined);
  const others = neighbourhood.neighbours.flatMap((neighbour) => {
    const broken = new Set(neighbour.rendering?.problems.map(({ file }) => file));
    const users = broken.size > 0 ? inventory.childrenOwnedBy(neighbour.track.meta.uid) : [];
    return users.filter((user) => broken.has(fileOf(user) ?? '')).map((user) => ({ user, neighbour }));
  });
  const frozen = [...own.map((user) => ({ user, neighbour: undefined })), ...others].map((entry) => ({
    ...entry,
    text: canonicalJson(decodeDataOrEmpty(entry.user.spec.data)),
  }));
  return (child) => {
    const found = frozen.find(
      ({ text, user, neighbour }) =>
        (!neighbour || (ownerOf(user)?.uid !== ownerOf(child)?.uid && mayClaim(neighbour, child, input))) &&
        hasWord(text, child.spec.name),
    );
    return (
      found && `some files have errors, so ${resourceName(found.user)} is not updated and may use the objects`
    );
  };
}
