// The images that a track's spec follows.
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { fullName, isImageName, tagIn } from '../../../../internal/images/names.ts';
import { rankingOf } from '../../../../internal/images/ranking.ts';
import type { RemoteInput } from '../../../../internal/render/types.ts';
import { messageOf } from '../../../../internal/text.ts';
import type { Track } from '../model.ts';

/** It has no reference, so an image is the same input under any rule, and for every track that names it. */
export const imageInput = ({ name }: Pick<ImageSpec, 'name'>): RemoteInput => ({
  type: 'image',
  url: `oci://${fullName(name)}`,
  reference: '',
});

export const ruleOf = ({ range, pattern, tag = '' }: ImageSpec) =>
  range !== undefined
    ? `the range ${range}`
    : pattern !== undefined
      ? `the pattern ${pattern}`
      : `the tag ${tag}`;

/** @param revision A `tag@digest`. */
export const meetsRule = (image: ImageSpec, revision: string) =>
  rankingOf(image)([tagIn(revision)]).length > 0;

function problemOf(image: ImageSpec, earlier: ImageSpec[]): string | undefined {
  const { name, variable } = image;
  const [field, other] = (['range', 'pattern', 'tag'] as const).filter((key) => image[key] !== undefined);
  if (!field || other) return ' needs exactly one of range, pattern and tag';
  if (!isImageName(name))
    return '.name must be like registry.example.com/shop/web: in lower case, with no scheme, tag or digest';
  if (earlier.some((one) => fullName(one.name) === fullName(name))) return ` names ${name} a second time`;
  const namesOf = (stem?: string) => (stem ? [stem, `${stem}_TAG`, `${stem}_DIGEST`] : []);
  if (earlier.flatMap((one) => namesOf(one.variable)).some((taken) => namesOf(variable).includes(taken)))
    return '.variable is taken by another image';
  try {
    rankingOf(image);
    return undefined;
  } catch (error) {
    return `.${field}: ${messageOf(error)}`;
  }
}

export function imagesProblem({ spec: { images = [] } }: Track): string | undefined {
  const problems = images.map((image, index) => problemOf(image, images.slice(0, index)));
  const index = problems.findIndex(Boolean);
  return index < 0 ? undefined : `spec.images[${index}]${problems[index] ?? ''}`;
}
