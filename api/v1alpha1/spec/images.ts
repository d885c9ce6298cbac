// The images whose newest version a track runs, and what its status records of them.
import * as z from 'zod';
import { duration, rules } from './common.ts';

const text = (maxLength: number) => z.string().meta({ minLength: 1, maxLength });

const image = z
  .object({
    name: text(255).describe('The image with no tag, such as `registry.example.com/shop/web` or `nginx`.'),
    range: text(512).optional().describe('Takes the highest version in this range, such as `1.x`.'),
    pattern: text(256)
      .optional()
      .describe('A regular expression for tags. Takes the one whose group `order` is the highest.'),
    tag: text(128).optional().describe('Takes the digest that this tag points at.'),
    minimumAge: duration
      .optional()
      .describe('How long gittrack must have known a digest before it takes it.'),
    variable: z
      .string()
      .meta({ maxLength: 63, pattern: '^[A-Za-z_][A-Za-z0-9_]*$' })
      .optional()
      .describe(
        'With `WEB`, `${WEB}` is the whole image, and `${WEB_TAG}` and `${WEB_DIGEST}` are its parts.',
      ),
  })
  .meta(
    rules([
      '[has(self.range), has(self.pattern), has(self.tag)].filter(x, x).size() == 1',
      'set exactly one of range, pattern and tag',
    ]),
  );
export type ImageSpec = z.infer<typeof image>;

export const images = z.array(image).meta({ maxItems: 32 });

const name = z.string().describe("The image's full name.");
const revision = z.string().describe('Its `tag@digest`.');

export const imageStatus = z.object({
  name,
  chosen: z.string().optional().describe('The `tag@digest` that its newest revision has.'),
  isVerified: z.boolean().optional().describe('Whether the signature of that was checked.'),
  seen: z
    .array(
      z.object({
        revision,
        at: z.string().meta({ format: 'date-time' }).describe('When it was first seen.'),
      }),
    )
    .optional()
    .describe('With minimumAge: the chosen one, and up to 20 that may follow it, newest first.'),
  replaced: z
    .array(z.string())
    .optional()
    .describe('The last 10 digests that the chosen tag had before. The track does not return to them.'),
  message: z.string().optional().describe('What waits or was passed over, or why the registry cannot tell.'),
});
export type ImageStatus = z.infer<typeof imageStatus>;

export const failedImage = z.object({
  name,
  revision,
  returnedTo: z.string().describe('The `tag@digest` that the rollback returned to.'),
  rollback: z
    .string()
    .describe('To try it again, set the annotation `faros.pusher.com/end-rollback` to this value.'),
});
export type FailedImage = z.infer<typeof failedImage>;
