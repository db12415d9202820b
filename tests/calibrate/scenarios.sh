#!/usr/bin/env bash
# Whole runs of rackcast-calibrate. Usage: scenarios.sh SCENARIO BUILD_FOLDER
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$2" && pwd)
calibrate=$build/rackcast-calibrate
standin=$build/tests/calibrate/calibrate_on_standin
rackcast=$build/rackcast
scratch=$(mktemp -d)
launcher=
relay=
hosts=()
clean_up() {
  for process in $launcher $relay; do kill "$process" 2>/dev/null || true; done
  for host in "${hosts[@]}"; do ip netns delete "$host" 2>/dev/null || true; done
  rm -rf "$scratch"
}
trap clean_up EXIT
cd "$scratch"
touch log

# Shared memory and loopback only, on fewer cores than ranks, perhaps as root.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_btl_vader_backing_directory=$scratch
four=("${MPIRUN:-mpirun}" --bind-to none -np 4)

fail() {
  echo "FAILED: $1"
  tail -n 40 log
  exit 1
}

# exits STATUS COMMAND...: runs it with its output in `log`.
exits() {
  local status=0
  "${@:2}" > log 2>&1 < /dev/null || status=$?
  [ "$status" = "$1" ] || fail "status $status instead of $1 from: ${*:2}"
}

has() { grep -Eq -- "$1" "${2:-log}" || fail "no '$1' in ${2:-the output}"; }
lacks() { ! grep -Eq -- "$1" "${2:-log}" || fail "'$1' in ${2:-the output}"; }
rows() { cat "$1"/*.csv 2>/dev/null | grep -vc '^op,' || true; }

# Fits the folder's tables and simulates a small model on the cluster that it describes.
predicts() {
  exits 0 "$rackcast" fit "$1"/*.csv -o profile.yaml
  cat > scenario.yaml <<EOF
model: llama-3.1-8b
cluster: $1/cluster.yaml
profile: profile.yaml
deployment: {tp: $2}
workload: {concurrency: 2, requests: 4, input_tokens: 32, output_tokens: 4}
EOF
  exits 0 "$rackcast" run scenario.yaml --format json
  has '"completed": 4'
}

# Waits until the run in the background has brought `out` to this many rows.
await_rows() {
  until [ "$(rows out)" -ge "$1" ]; do
    kill -0 "$launcher" 2>/dev/null || fail "the run ended before it could be interrupted"
    sleep 0.05
  done
}

host_cluster() {
  # shellcheck disable=SC2016
  "${four[@]}" sh -c 'echo $$ > pid.$OMPI_COMM_WORLD_RANK; exec "$@"' sh \
    "$calibrate" --backend host --quick -o out > log 2>&1 < /dev/null &
  launcher=$!
  await_rows 16
  kill -KILL "$(cat pid.1)"
  if wait "$launcher"; then fail "the job succeeded without rank 1"; fi
  launcher=
  has 'rank 1 '
  cp out/gemm.csv before.csv
  local kept
  kept=$(rows out)
  printf 'gemm,host,openblas,fp32,17,12' >> out/gemm.csv

  exits 0 "${four[@]}" "$calibrate" --backend host --quick -o out
  has "resuming after"
  [ "$(rows out)" -gt "$kept" ] || fail "the resumed run added nothing"
  cmp -n "$(wc -c < before.csv)" before.csv out/gemm.csv || fail "finished rows changed"
  [ -z "$(cut -d, -f1-7,9-12 out/gemm.csv | sort | uniq -d)" ] || fail "a row was measured twice"
  lacks ',17,12gemm' out/gemm.csv
  has '^all_to_all,calibrated-host,mpi,1,4,' out/collectives.csv
  has '^all_reduce,calibrated-host,mpi,1,2,256,[^,]*,2,' out/collectives.csv
  has '^combine,calibrated-host,mpi,1,4,bf16,7168,256,8,1,1.5,' out/exchange.csv
  predicts out 2
}

# Two hosts of two ranks, as network namespaces, joined by a link that holds each packet for 2 ms.
distant_hosts() {
  hosts=("near$$" "far$$")
  [ -c /dev/net/tun ] && unshare --uts true && ip netns add "${hosts[0]}" || exit 77
  ip netns add "${hosts[1]}"
  "$here/delayed_link.py" 2 "${hosts[@]}" > ready &
  relay=$!
  until [ -s ready ]; do kill -0 "$relay" && sleep 0.05; done
  for i in 0 1; do
    ip link set "${hosts[i]}" netns "${hosts[i]}"
    ip -n "${hosts[i]}" address add "192.0.2.$((i + 1))/24" dev "${hosts[i]}"
    ip -n "${hosts[i]}" link set "${hosts[i]}" mtu 60000 up
    ip -n "${hosts[i]}" link set lo up
  done
  cat > enter <<'EOF'
#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
EOF
  chmod +x enter
  export OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=192.0.2.0/24
  export OMPI_MCA_oob_tcp_if_include=192.0.2.0/24 OMPI_MCA_plm_rsh_agent=$scratch/enter
  exits 0 ./enter "${hosts[0]}" "${four[@]}" --host "${hosts[0]}:2,${hosts[1]}:2" \
    --mca if_base_do_not_resolve 1 "$calibrate" --backend host --quick --only collectives -o out
  has '^nodes: 2' out/cluster.yaml

  # Only all-gather between the hosts is fitted; an all-reduce has to cross the same link. A busy
  # machine can make any row slower, so none inside a host is fitted and the bounds are from below.
  grep -E '^(op|all_gather,[^,]*,mpi,2,2),' out/collectives.csv > gathers.csv
  exits 0 "$rackcast" fit gathers.csv --cluster out/cluster.yaml -o profile.yaml
  echo 'profile: profile.yaml' > scenario.yaml
  printf '%s\n' op,library,nodes,gpus,bytes all_reduce,mpi,{1,2},2,1024 > asked.csv
  exits 0 "$rackcast" validate asked.csv --cluster out/cluster.yaml --scenario scenario.yaml --format csv
  awk -F, '$1 == "all_reduce" { us[$3] = $6 } END { exit !(us[2] > 1500 && us[2] > 3 * us[1]) }' log ||
    fail "the fit did not put the delay between the hosts"
}

alone() {
  exits 0 "$calibrate" --backend host --check
  has '^ok +gemm fp32'
  exits 0 "$calibrate" --backend host --dry-run -o out
  has 'rows on 1 x 1 ranks'
  exits 2 "$calibrate" --quik -o out
  has "did you mean '--quick'"
  exits 2 "$calibrate" --model llama-9 -o out
  # Hiding the GPUs makes this hold on a machine that has some.
  exits 1 env CUDA_VISIBLE_DEVICES= "$calibrate" --quick -o out
  has 'no usable GPU'
  exits 1 env PMI_RANK=0 PMI_SIZE=8 "$calibrate" --backend host --quick -o out
  has 'started 8 tasks, but MPI started each as a job of its own'
  [ ! -e out ] || fail "a run that measured nothing wrote files"

  exits 0 "$calibrate" --backend host --quick --only collectives -o out
  has '^gemm,host,openblas,fp32,' out/gemm.csv
  echo '# corrected' >> out/cluster.yaml
  exits 0 "$calibrate" --backend host --quick --only collectives -o out
  has 'Measured 0 rows and kept 2'
  has '^# corrected' out/cluster.yaml
}

# Its own needs, not those of the libraries that it needs.
libraries() {
  command -v readelf > /dev/null || exit 77
  readelf -d "$calibrate" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' > needed
  has '^libmpi' needed
  grep -Ev '^(libmpi|libcublasLt|libnccl|lib(c|m|dl|rt|pthread)\.so|ld-linux)' needed > log || true
  [ ! -s log ] || fail "it needs more than MPI, CUDA, NCCL and the C library"
  exits 0 ldd "$calibrate"
  lacks 'not found|libopenblas|libcuda\.so'
}

standin_gpu() {
  exits 0 "$standin" --check
  has '^ok +gemm fp8_block'
  has '^ok +all_to_all'
  has '^ok +dispatch'
  has '^ok +attention_decode|without the headers of cuDNN'
  # The sweeps, tile edges and expert batches come first; a stopped run's folder must fit too.
  "$standin" --quick -o out > log 2>&1 &
  launcher=$!
  await_rows 400
  kill "$launcher"
  wait "$launcher" || launcher=
  has 'skipped nvfp4: it needs compute capability 10.0'
  has '^gemm,h100,cublaslt,fp8_block,8192,9728,' out/gemm.csv
  has '^launch_stream,h100,' out/launch.csv
  has 'preset: hgx-h100' out/cluster.yaml
  lacks 'wrong result'
  exits 2 env STANDIN_CHIP=b200 "$standin" --quick -o out
  has 'another back end, GPU or number of ranks'
  predicts out 1
}

standin_cluster() {
  [ "$(nproc)" -gt 1 ] || exit 77
  # Ranks that the launcher binds to one core take the others.
  exits 0 env STANDIN_PER_NODE=2 STANDIN_FAULT=slow NCCL_PROTO=Simple "${four[@]}" \
    taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" "$standin" --quick --only collectives -o out
  has 'node1:0 is limited to 500 W of its usual 700 W'
  has 'node1:0 is throttled by temperature, at 1200 of 1980 MHz'
  has 'NCCL_PROTO: Simple' out/cluster.yaml
  has '^dispatch,calibrated-h100,nccl,2,4,fp8,7168,256,8,4096,1.5,40000,' out/exchange.csv
  has 'node1:0 is 25% slower than its peers at gemm'
  has 'link node0:0 node1:0 is 25% slower'
  lacks 'node.:1 is .* at gemm'
  # The stand-in's collectives take 32 ms, and rank 2's take 40: the slowest counts.
  has '^all_reduce,calibrated-h100,nccl,2,4,4294967296,40000,1,' out/collectives.csv
  has '^all_gather,calibrated-h100,nccl,1,2,256,32000,1,' out/collectives.csv
  has '^all_gather,calibrated-h100,nccl,1,2,256,40000,2,' out/collectives.csv
  has '^send_receive,calibrated-h100,nccl,2,2,256,' out/collectives.csv
  exits 0 "$rackcast" show cluster out/cluster.yaml --format json
  has '"gpus": 4'
  predicts out 4
}

# times_out FAULT PATTERN. On a busy machine a short limit can strike a healthy step before the
# fault is reached, and then a longer one is tried.
times_out() {
  for limit in 2s 8s 40s; do
    exits 1 env "STANDIN_FAULT=$1" "${four[@]}" "$standin" --check --timeout "$limit"
    has 'no progress in'
    if grep -Eq -- "$2" log; then return; fi
  done
  fail "no '$2' in the output"
}

standin_faults() {
  export STANDIN_PER_NODE=4
  exits 1 env STANDIN_FAULT=wrong "${four[@]}" "$standin" --check
  has '^WRONG +gemm bf16.*rank 2 '
  has '^WRONG +all_to_all.*rank 2 '
  has '^WRONG +combine.*rank 2 '
  exits 1 env STANDIN_FAULT=error "${four[@]}" "$standin" --check
  has 'rank 2 \(node0:2\) failed while running all_gather.*ncclAllGather failed'
  times_out hang 'rank 2 \(node0:2\), rank 3 \(node0:3\) still running all_gather'
  times_out stop 'no answer from rank 2 \(node0:2\), while'
}

"$1"
