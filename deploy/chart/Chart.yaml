apiVersion: v2
name: weiseg
description: Word segmentation for Chinese microblogs, as a segmenter, a selector and a trainer
version: 0.2.0
appVersion: "0.2.0"
# The first release in which a preStop hook can sleep without a shell.
kubeVersion: ">=1.30.0-0"
