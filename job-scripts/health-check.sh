#!/bin/bash
# Checks this node's GPUs, and drains the node if the audit finds a failure. It never resumes a node.
#   slurm.conf:  HealthCheckProgram=/usr/local/sbin/health-check.sh
#   nhc.conf:    * || check_cmd_status -t 55 -r 0 /usr/local/sbin/health-check.sh --no-drain
# Exit status: 0 for a healthy node, 1 for a failure, 2 if the check itself could not run.
set -u
# slurmd gives its health check next to no environment.
export PATH=$PATH:/usr/local/bin:/usr/bin
export SLURMD_NODENAME=${SLURMD_NODENAME:-$(hostname -s)}
spec=${GPUCENSUS_EXPECT:-/etc/gpucensus/expect.yaml}

case ${1:-} in
  "") drain=yes ;;
  --no-drain) drain= ;;
  *) echo "usage: $0 [--no-drain]" >&2 && exit 2 ;;
esac

ask_slurm() { timeout 5 sinfo --noheader --all --Node --nodes="$SLURMD_NODENAME" --format="$1" | head -n 1; }

# The earlier reason must stay, and a hung GPU must not collect a stuck process at every check.
if [ -n "$drain" ] && [[ $(ask_slurm %T) =~ ^(drain|down|fail|inval) ]]; then exit 0; fi

work=$(mktemp -d) || exit 2
trap 'rm -r "$work"' EXIT

# --probe never opens no context, so it cannot get in the way of a starting job. Slurm allows a check 60 s.
gpucensus --local --probe never --timeout 30 -o "$work/node.h5" >/dev/null
[ -e "$work/node.h5" ] || exit 2

# A node by itself has no peers: Slurm's Gres= and the spec say what it should have.
checks=()
ask_slurm '%N %G' >"$work/sinfo"
[ ! -s "$work/sinfo" ] || checks+=(--sinfo "$work/sinfo")
[ ! -e "$spec" ] || checks+=(--expect "$spec")
gpucensus audit "$work/node.h5" "${checks[@]}" --drain-commands >"$work/drain"
[ $? -le 1 ] || exit 2

# Warnings give no command.
grep '^scontrol ' "$work/drain" || exit 0
[ -z "$drain" ] || sh "$work/drain"
exit 1
