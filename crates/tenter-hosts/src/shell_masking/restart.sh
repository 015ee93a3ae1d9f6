# Runs this shell's command again in a new shell, whose output passes through tenter_filter.
# shellcheck shell=bash disable=SC2154
if [[ -n ${ZSH_VERSION-} ]]; then
  tenter_filter+=("$ZSH_ARGZERO")
  if [[ -o login ]]; then tenter_filter+=(-l); fi
  exec "${tenter_filter[@]}" -c "$ZSH_EXECUTION_STRING"
else
  tenter_filter+=("$BASH" --norc)
  if shopt -q login_shell; then tenter_filter+=(-l); fi
  exec "${tenter_filter[@]}" -c "$BASH_EXECUTION_STRING" "$0" "$@"
fi
exit 126
