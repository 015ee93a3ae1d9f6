# Starts bash with these arguments, and passes its output through the ShellServer that wrote this
# file. That server puts lines above these, which set `session` and `folder`.
# shellcheck shell=bash disable=SC2154

# The host also starts bash for its own purposes, such as hooks. Those have no session.
[[ -n $session ]] || exec "$BASH" "$@"

# Opening one end of a named pipe waits for the other, for ever if the server has died. So each is
# first opened at both ends. The only wait is for the server's empty line, and it has a limit.
pipe=$folder/$$
command -p mkfifo "$pipe".{out,err,masked-out,masked-err,running} || exit 126
exec 3<>"$folder/requests" 4<>"$pipe.masked-out" 5<>"$pipe.masked-err" || exit 126
exec 7<>"$pipe.out" 8<>"$pipe.err" 9<>"$pipe.running" || exit 126
exec 3>"$folder/requests" 5<"$pipe.masked-err" || exit 126
exec 7>"$pipe.out" 8>"$pipe.err" 9>"$pipe.running" || exit 126
{ echo "$$" >&3 && read -r -t 20 -u 4; } || exit 126
exec 3>&- 4<"$pipe.masked-out" 6<"$pipe.out" || exit 126
printf '%s\0' "$session" "${!#}" >&9 || exit 126

# The copies ignore a request to stop, since the command may print as it cleans up.
trap '' HUP INT TERM
(exec 4<&- 6<&- 7>&- 8>&- 9>&-; command -p cat <&5 >&2) &
if [[ -f /dev/stdout ]]; then
  # A detached command may outlive the server. Its output is then dropped, and it runs on.
  (exec 5<&- 7>&- 8>&- 9>&-; command -p cat <&4; command -p cat <&6 >/dev/null) &
  exec 8>&7
else
  (exec 5<&- 6<&- 7>&- 8>&- 9>&-; command -p cat <&4) &
fi
trap : HUP INT TERM

# Bash would report a command that a signal ends.
exec 2>/dev/null 4<&- 5<&- 6<&-
"$BASH" "$@" >&7 2>&8 7>&- 8>&- 9>&-
status=$?

# Closing `running` makes the server pass on what is left and end the copies. A file also takes the
# output of background jobs, so there the copies go on until those have ended.
exec 7>&- 8>&-
[[ -f /dev/stdout ]] || exec 9>&-
until wait; do :; done
exit "$status"
