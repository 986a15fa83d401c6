// Types for a conversation's context: its options, and the standing instructions.

import type { CallOptions, OneOrMany } from "./common.js";
import type { PackOptions } from "./recall.js";

/** Options of `Scope.context` and `Scope.prepareContext`. */
export interface ContextOptions extends PackOptions {
  /** Give the end of a session of the first scope, whatever the messages say: true for the latest, or its name. */
  resume?: boolean | string | undefined;
}

/** Options of `Memory.context` and `Memory.prepareContext`. */
export interface ContextAcrossOptions extends ContextOptions {
  /** From 1 to 32 scopes to draw on. */
  scopes: OneOrMany<string>;
}

/** A standing instruction or a pinned record, which `Scope.context` gives for every message. */
export interface Instruction {
  /** The id to give to `Scope.dismissInstruction`. */
  id: string;
  /** The user's words, or the start of the pinned record. */
  text: string;
  /** Whether it is a pinned record. */
  pinned: boolean;
  /** The record that it is quoted from. */
  recordId: string;
  /** The speaker's present name. */
  speaker: string | undefined;
  /** When it was said: RFC 3339, with the offset that was stored. */
  time: string;
}

/** Options of `Scope.dismissInstruction`. */
export interface DismissOptions extends CallOptions {
  /** Bring back what an earlier call dismissed. */
  undo?: boolean | undefined;
}
