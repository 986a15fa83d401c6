"""Memory for Claude Code and Codex: their transcripts, their hooks and their settings."""
