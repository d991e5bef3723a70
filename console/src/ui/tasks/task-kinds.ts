import {
  Box,
  Clock,
  CloudCog,
  DoorOpen,
  Folder,
  type LucideIcon,
  Merge,
  Split,
  SquareFunction,
  UserCheck,
  Webhook,
} from 'lucide-react';
import type { TaskNode } from '../../../../lib/client';

interface Look {
  readonly icon: LucideIcon;
  /** It holds other tasks. */
  readonly isGroup?: true;
  /** Its note can be long, so its node is wider. */
  readonly wide?: true;
  /** Its note while it is deferred. */
  readonly waitingNote?: string;
}

/** How the console draws each type of task. */
export const KINDS: Readonly<Record<TaskNode['type'], Look>> = {
  container: { icon: Box },
  function: { icon: SquareFunction },
  job: { icon: CloudCog },
  join: { icon: Merge },
  branch: { icon: Split, wide: true },
  gate: { icon: DoorOpen },
  group: { icon: Folder, isGroup: true },
  wait: { icon: Clock },
  approval: { icon: UserCheck, wide: true, waitingNote: 'Needs approval' },
  callback: { icon: Webhook },
  trigger: { icon: Box },
  waitFor: { icon: Box },
};

export const isGroup = ({ type }: TaskNode): boolean => KINDS[type].isGroup === true;
