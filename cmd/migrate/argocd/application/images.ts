// Converts the annotations of Argo CD Image Updater.
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { truncate } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import type { Job, Spec } from '../job.ts';

const PREFIX = 'argocd-image-updater.argoproj.io/';
/** `alias=name:constraint` */
const ENTRY = /^(?:([^=:]*)=)?(.*?)(?::([^:/]*))?$/s;

/** Undefined where gittrack would choose another tag. */
function ruleOf(
  option: (key: string) => string | undefined,
  constraint: string,
): Omit<ImageSpec, 'name'> | undefined {
  const [strategy = 'semver', allowed = 'any'] = [option('update-strategy'), option('allow-tags')];
  if (allowed !== 'any' || option('ignore-tags')) return undefined;
  if (strategy === 'semver') return { range: constraint || '*' };
  return strategy === 'digest' && constraint ? { tag: constraint } : undefined;
}

export function imagesOf({ app: { annotations }, notes }: Job): Spec['images'] {
  const entries = (annotations[`${PREFIX}image-list`] ?? '').split(',').map((one) => one.trim());
  const images = entries.filter(Boolean).flatMap((entry) => {
    const [, alias = '', name = '', constraint = ''] = ENTRY.exec(entry) ?? [];
    const option = (key: string) =>
      (annotations[`${PREFIX}${alias}.${key}`] ?? annotations[PREFIX + key])?.trim();
    const [rule, title] = [ruleOf(option, constraint), truncate(name, 255)];
    if (!rule)
      notes.fault(
        `Image Updater chooses the tag of ${title} by a date, the alphabet or a filter, and the track would not follow: write a range or pattern in images`,
      );
    else if (option('pull-secret'))
      notes.remark(`the pull-secret of ${title} is not converted: name a Secret in logins`);
    return rule ? { name, ...rule } : [];
  });
  if (images.length > 0)
    notes.remark(
      'images writes nothing to Git, and adds the digest to each tag, which restarts the pods once. For a private registry, add logins',
    );
  return unlessEmpty(images);
}
