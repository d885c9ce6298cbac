// The names that spec.notify and the controller's flags share. They need no schema, so --help stays quick.

export const CHAT_TYPES = ['Slack', 'Teams', 'Discord', 'Webhook'] as const;
export const COMMIT_STATUS_TYPES = ['GitHub', 'GitLab', 'Gitea', 'Bitbucket', 'AzureDevOps'] as const;
export const RECEIVER_TYPES = [...CHAT_TYPES, ...COMMIT_STATUS_TYPES] as const;

export const DEFAULT_EVENTS = ['Failure', 'Hold', 'Approval', 'Promotion', 'Rollback', 'Recovery'] as const;
export const NOTIFY_EVENTS = [...DEFAULT_EVENTS, 'Success'] as const;
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];

export const MOST_RECEIVERS = 8;
