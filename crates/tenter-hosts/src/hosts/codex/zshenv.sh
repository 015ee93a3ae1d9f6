# In a session that tenter's hooks serve, this runs that session's script. Then zsh goes on to the
# user's own files.
# shellcheck shell=bash disable=SC1090,SC1091,SC2154
if [[ -f $tenter_script ]]; then . "$tenter_script"; fi
unset tenter_script
if [[ -f ${ZDOTDIR:-$HOME}/.zshenv ]]; then . "${ZDOTDIR:-$HOME}/.zshenv"; fi
