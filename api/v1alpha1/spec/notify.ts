// The field that says who is told of a track's failures and changes.
import * as z from 'zod';
import { CHAT_TYPES, MOST_RECEIVERS, NOTIFY_EVENTS, RECEIVER_TYPES } from '../receivers.ts';
import { objectName, rules, secretNamespace } from './common.ts';

const events = z.array(z.enum(NOTIFY_EVENTS)).meta({ minItems: 1, maxItems: NOTIFY_EVENTS.length });

const receiver = z
  .object({
    type: z
      .enum(RECEIVER_TYPES)
      .describe('A chat, a signed webhook, or a Git host that takes commit statuses.'),
    secretName: objectName.describe('The name of the Secret with `url`, `token`, or both.'),
    secretNamespace,
    on: events.optional().describe('What a chat or webhook is told of. The default is all but `Success`.'),
    true: events
      .optional()
      .describe('The same as `on`. kubectl, like all of YAML 1.1, reads an unquoted `on` as this.'),
  })
  .meta(
    rules(
      ['!has(self.on) || !has(self.__true__)', 'on is set twice, once without quotes and so as "true"'],
      [
        `self.type in ['${CHAT_TYPES.join("', '")}'] || !(has(self.on) || has(self.__true__))`,
        'a commit status follows every change: remove on',
      ],
    ),
  );
export type ReceiverSpec = z.infer<typeof receiver>;

export const notify = z.array(receiver).meta({ maxItems: MOST_RECEIVERS });
