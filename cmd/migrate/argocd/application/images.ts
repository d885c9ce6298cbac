// Converts the images that Argo CD Image Updater follows.
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { truncate } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import { type FollowedImage, followedImagesOf } from '../installation/image-updaters.ts';
import type { Job, Spec } from '../job.ts';

const NAME_AND_TAG = /^(.*?)(?::([^:/]*))?$/s;

/** Undefined where gittrack would choose another tag. */
function ruleOf(
  { strategy = 'semver', allowTags = 'any', ignoresTags }: FollowedImage,
  constraint: string,
): Omit<ImageSpec, 'name'> | undefined {
  if (allowTags !== 'any' || ignoresTags) return undefined;
  if (strategy === 'semver') return { range: constraint || '*' };
  return strategy === 'digest' && constraint ? { tag: constraint } : undefined;
}

export function imagesOf(job: Job): Spec['images'] {
  const { notes } = job;
  const images = followedImagesOf(job).flatMap((followed) => {
    const [, name = '', constraint = ''] = NAME_AND_TAG.exec(followed.image) ?? [];
    const [, replaced] = NAME_AND_TAG.exec(followed.replaces || name) ?? [];
    const [rule, title] = [ruleOf(followed, constraint), truncate(name, 255)];
    if (!rule)
      notes.fault(
        `Image Updater chooses the tag of ${title} by a date, the alphabet or a filter, and the track would not follow: write a range or pattern in images`,
      );
    if (replaced !== name)
      notes.fault(
        `Image Updater puts ${title} in the place of another image: rename that in kustomize.images`,
      );
    if (followed.isVerified)
      notes.fault(
        `Image Updater checks the signature of ${title}: put the key in a Secret, and name that in verify`,
      );
    if (followed.hasPullSecret)
      notes.remark(`the pull-secret of ${title} is not converted: name a Secret in logins`);
    return rule ? { name, ...rule } : [];
  });
  if (images.length > 0)
    notes.remark(
      'images writes nothing to Git, and adds the digest to each tag, which restarts the pods once. For a private registry, add logins',
    );
  return unlessEmpty(images);
}
