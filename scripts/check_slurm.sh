#!/usr/bin/env bash
# Runs two small sweeps on a single-node Slurm cluster, which this script starts and stops.
# Requires root, a built osgar, and Debian's slurm-wlm and iproute2. The daemons have their own config
# in a temporary directory, and a loopback-only network namespace, so no other cluster is affected.
set -euo pipefail

if [[ ${1:-} != --in-namespace ]]; then
  exec unshare --net --uts "$0" --in-namespace
fi
osgar_path=$(realpath "${OSGAR_PROGRAM:-$(dirname "$0")/../build/bin/osgar}")
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo returns no IPv4 result if 127.0.0.1 is the only address

work_directory=$(mktemp -d)
daemon_pids=()
stop_cluster() {
  local exit_status=$?
  if ((exit_status != 0)); then tail -n 20 "$work_directory"/*.log "$work_directory"/*/tables/*/*.log >&2 || true; fi
  if ((${#daemon_pids[@]} > 0)); then
    timeout 10 scancel --partition=check || true
    kill "${daemon_pids[@]}" || true
    wait
  fi
  rm -rf "$work_directory"
}
trap stop_cluster EXIT

export SLURM_CONF=$work_directory/slurm.conf
mkdir "$work_directory/state" "$work_directory/spool"
cat >"$SLURM_CONF" <<EOF
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$work_directory/state
SlurmdSpoolDir=$work_directory/spool
SlurmctldPidFile=$work_directory/slurmctld.pid
SlurmdPidFile=$work_directory/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=check Nodes=localhost Default=YES
EOF

# wait_for_output EXPECTED COMMAND...: polls COMMAND for up to 300 s until it prints EXPECTED.
wait_for_output() {
  for _ in {1..300}; do
    if actual_output=$("${@:2}") && [[ $actual_output == "$1" ]]; then return; fi
    kill -0 "${daemon_pids[@]}"
    sleep 1
  done
  echo "error: timed out waiting for \"$1\" from: ${*:2}" >&2
  return 1
}

for daemon in slurmctld slurmd; do
  "$daemon" -D >"$work_directory/$daemon.log" 2>&1 &
  daemon_pids+=($!)
done
wait_for_output idle sinfo --noheader --format=%T

# The two tables have one row in common, and are queued concurrently.
output_directory="$work_directory/it's 100%j \$here"
sweep_arguments=(--base demo --seeds "0,1" data.clips=80 data.videos=10 train.epochs=1 model.width=16 device=cpu)
for sweep_name in table4 table6; do
  "$osgar_path" sweep $sweep_name "${sweep_arguments[@]}" --out "$output_directory" --slurm --sbatch=--time=5
done
wait_for_output "" squeue --noheader

[[ $(find "$output_directory/runs" -name metrics.json | wc -l) == 10 ]]
[[ $(cat "$output_directory"/tables/*/table.csv | grep -c ,finished,2,) == 6 ]]
[[ $(scontrol --oneliner show jobs | grep -c JobState=COMPLETED) == 14 ]]
cat "$output_directory"/tables/table4-*/table-*.log
echo "Passed with $(sbatch --version): 12 tasks, 10 distinct runs and both tables."
