# shellcheck shell=bash
# What scripts/demo and scripts/bench share. The caller sets $root to the repository.
: "${root:?}"

# Runs a command in the repository. A signal to this script ends the command and all its children.
prepare() {
  local job signal
  for signal in HUP INT TERM; do
    # shellcheck disable=SC2064 # Each trap keeps its own signal.
    trap "kill -- -\$! 2>/dev/null || true; wait; trap - $signal; kill -s $signal \$\$" "$signal"
  done
  set -m
  (cd -- "$root" && exec "$@") </dev/null &
  job=$!
  set +m
  wait "$job"
  trap - HUP INT TERM
}

# Asks cargo, since CARGO_TARGET_DIR is not the only way to move it.
target_folder() {
  (cd -- "$root" && cargo metadata --format-version 1 --no-deps --locked) |
    sed -E 's/.*"target_directory":"(([^"\\]|\\.)*)".*/\1/; s/\\(.)/\1/g'
}
