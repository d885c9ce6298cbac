// A message in each chat's JSON. No text of a message can mention anyone or turn into markup.
import type { JsonObject } from '../json.ts';
import { truncate } from '../text.ts';
import type { Message } from './types.ts';

const OPEN = 'Open in the dashboard';
const SLACK_TEXT = 3000;
const DISCORD = { title: 256, field: 1024, allFields: 4400 };

/** All of Slack's mentions and links begin with `<`. A cut must not leave half of an entity. */
function slackText(text: string): string {
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return truncate(escaped, SLACK_TEXT).replace(/&[a-z]*…$/, '…');
}

/** Nothing but a backtick can end a code block. */
const codeBlock = (lines: string[]) =>
  ['```', ...lines.map((line) => line.replaceAll('`', "'")), '```'].join('\n');

export function slackBody({ title, facts, commands, link }: Message): JsonObject {
  const plain = (text: string) => ({ type: 'plain_text', text, emoji: false });
  const code = { type: 'mrkdwn', text: slackText(codeBlock(commands)), verbatim: true };
  return {
    // What a phone shows.
    text: slackText(title),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(truncate(slackText(title), 150)) },
      ...facts.map(({ name, value }) => ({ type: 'section', text: plain(slackText(`${name}: ${value}`)) })),
      ...(commands.length > 0 ? [{ type: 'section', text: code }] : []),
      ...(link ? [{ type: 'section', text: { type: 'mrkdwn', text: `<${slackText(link)}|${OPEN}>` } }] : []),
    ],
  };
}

/** An Adaptive Card. Unlike a TextBlock or a FactSet, a TextRun takes no Markdown. It does expand `{{DATE(…)}}`. */
export function teamsBody({ title, tone, facts, commands, link }: Message): JsonObject {
  const run = (text: string, style = {}) => ({
    type: 'TextRun',
    text: text.replace(/\{(?=\{)/g, '{ '),
    ...style,
  });
  const line = (...inlines: JsonObject[]) => ({ type: 'RichTextBlock', inlines });
  const color = { bad: 'Attention', waiting: 'Warning', good: 'Good' }[tone];
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    body: [
      line(run(title, { size: 'Medium', weight: 'Bolder', color })),
      ...facts.map(({ name, value }) => line(run(`${name}: `, { weight: 'Bolder' }), run(value))),
      ...commands.map((command) => line(run(command, { fontType: 'Monospace' }))),
    ],
    ...(link && { actions: [{ type: 'Action.OpenUrl', title: OPEN, url: link }] }),
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

/** Discord has no plain text, but shows any punctuation after a backslash as it is. With `:`, that also stops links. */
function discordText(text: string, length: number): string {
  return truncate(text.replace(/[\\*_~`|<>@#[\]]|:(?! )|^[-+]|(?<=^\d+)\./g, '\\$&'), length);
}

export function discordBody({ title, tone, facts, commands, link }: Message): JsonObject {
  const room = Math.min(DISCORD.field, Math.floor(DISCORD.allFields / facts.length));
  const embed = {
    title: discordText(title, DISCORD.title),
    url: link,
    color: { bad: 0xd1242f, waiting: 0xd4a72c, good: 0x1a7f37 }[tone],
    fields: [
      ...facts.map(({ name, value }) => ({ name, value: discordText(value, room) })),
      ...(commands.length > 0 ? [{ name: 'Run', value: codeBlock(commands) }] : []),
    ],
  };
  return { embeds: [embed], allowed_mentions: { parse: [] } };
}
