# Starts bash with these arguments, and passes its output through the ShellServer that wrote this
# file. That server puts lines above these, which set `session` and `folder`.
# shellcheck shell=bash disable=SC2154

# The host also starts bash for its own purposes, such as hooks. Those have no session.
[[ -n $session ]] || exec "$BASH" "$@"

pipe=$folder/$$
command -p mkfifo "$pipe".{out,err,masked-out,masked-err,running} || exit 126
echo "$$" >"$folder/requests" || exit 126

# The copies ignore a request to stop, since the command may print as it cleans up.
trap '' HUP INT TERM
command -p cat "$pipe.masked-err" >&2 &
if [[ -f /dev/stdout ]]; then
  # A detached command may outlive the server. Its output is then dropped, and it runs on.
  { command -p cat "$pipe.masked-out"; command -p cat >/dev/null; } <"$pipe.out" &
  exec 7>"$pipe.out" 8>"$pipe.err" 9>"$pipe.running" 8>&7
else
  command -p cat "$pipe.masked-out" &
  exec 7>"$pipe.out" 8>"$pipe.err" 9>"$pipe.running"
fi
printf '%s\0' "$session" "${!#}" >&9
trap : HUP INT TERM

# Bash would report a command that a signal ends.
exec 2>/dev/null
"$BASH" "$@" >&7 2>&8 7>&- 8>&- 9>&-
status=$?

# Closing `running` makes the server pass on what is left and end the copies. A file also takes the
# output of background jobs, so there the copies go on until those have ended.
exec 7>&- 8>&-
[[ -f /dev/stdout ]] || exec 9>&-
until wait; do :; done
exit "$status"
