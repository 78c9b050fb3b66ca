#!/usr/bin/env bash
# Kaldi's own boosted MMI, on top of the speaker-adapted system in a finished work folder of kaldi_run.sh.
#
#     kaldi_mmi.sh WORK [DEV TEST...]        the sets' names; by default dev and test
#
# Prints each step's CPU time, and each set's WER at the weights that are best on the first. Run it again to resume.
set -euo pipefail
cd "${1:?usage: kaldi_mmi.sh WORK [DEV TEST...]}"; shift
[ $# -gt 0 ] || set -- dev test
. ./path.sh
sat=exp/tri3 mmi=exp/mmi
graph=$(ls -d $sat/graph_* | head -1)

step() { # NAME COMMAND...
  local record=done/mmi_$1
  if [ ! -f "$record" ]; then
    /usr/bin/time -f '%U %S %M' -o "$record.tmp" "${@:2}" > "log/mmi_$1.log" 2>&1
    mv "$record.tmp" "$record"
  fi
  awk -v name="$1" '{printf "%-16s %8.1f CPU s %6.0f MB\n", name, $1 + $2, $3 / 1024}' "$record"
}

wer() { # SET LM_WEIGHT PENALTY
  lattice-scale --inv-acoustic-scale="$2" "ark:gunzip -c $mmi/decode_$1/lat.1.gz|" ark:- |
    lattice-add-penalty --word-ins-penalty="$3" ark:- ark:- | lattice-best-path ark:- ark,t:- |
    utils/int2sym.pl -f 2- "$graph/words.txt" | sed 's/ <UNK>//g' |
    compute-wer --text --mode=all "ark:data/t_$1.ref" ark:- | awk '/^%WER/{print $2}'
} 2>> log/mmi_score.log

step align steps/align_fmllr.sh --nj 1 --use-graphs true data/train data/lang $sat ${mmi}_ali
step lattices steps/make_denlats.sh --nj 1 --transform-dir ${mmi}_ali data/train data/lang $sat ${mmi}_lattices
step train steps/train_mmi.sh --boost 0.1 data/train data/lang ${mmi}_ali ${mmi}_lattices $mmi
for set in "$@"; do
  transforms=$(dirname "$(ls $sat/decode_*_t_"$set"_*/trans.1 | head -1)")
  step "decode_$set" steps/decode.sh --nj 1 --skip-scoring true --transform-dir "$transforms" \
    "$graph" "data/t_$set" "$mmi/decode_$set"
done

read -r _ weight penalty < <(for weight in $(seq 9 20); do for penalty in 0.0 0.5 1.0; do
  echo "$(wer "$1" "$weight" $penalty) $weight $penalty"
done; done | sort -s -g -k1,1)
for set in "$@"; do echo "$set: WER $(wer "$set" "$weight" "$penalty") at LM weight $weight, penalty $penalty"; done
