# The paper's Table 7: ablation of the evidence losses
caption: Ablation of the evidence losses
base: volleyball-v1
seeds: [0, 1, 2]
metrics: [auroc, aupr, fpr95, accuracy]
compare_to: Full
paper:
  volleyball: {config: volleyball-v1, videos: 55, clips: 4830}
rows:
  - name: Without L_E1
    method.scale_loss_weight: 0
    paper: {volleyball: [87.64, 70.21, 38.11]}
  - name: Without L_E2
    method.fused_loss_weight: 0
    paper: {volleyball: [65.53, 58.27, 49.57]}
  - name: Full
    paper: {volleyball: [89.21, 72.81, 32.63]}
