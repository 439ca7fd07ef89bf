"""The files with which OpenEdgeCGRA runs programs: for its simulator, and for its host."""
