# The lines above give back the user's own BASH_ENV and ZDOTDIR. This runs the session's script,
# which exists if tenter's hooks serve the session, and then the user's own startup file.
# shellcheck shell=bash disable=SC1090,SC2154
if [[ -f $tenter_file ]]; then . "$tenter_file"; fi
if [[ -n ${ZSH_VERSION-} ]]; then tenter_file=${ZDOTDIR:-$HOME}/.zshenv; else tenter_file=${BASH_ENV-}; fi
if [[ -f $tenter_file ]]; then . "$tenter_file"; fi
unset tenter_file
