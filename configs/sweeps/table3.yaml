# The paper's Table 3: five backbones by four open-set methods, and OSGAR
caption: Backbones and open-set methods
base: volleyball-v1
seeds: [0, 1, 2]
metrics: [auroc, aupr, fpr95, accuracy]
compare_to: OSGAR
paper:
  volleyball: {config: volleyball-v1, videos: 55, clips: 4830}
  cad: {config: cad-v1, videos: 44, clips: 2511}
rows:
  - name: ARG + RPL
    extends: arg
    method.name: rpl
    paper: {volleyball: [60.99, 48.34, 59.21, 89.90], cad: [58.32, 40.12, 71.33, 86.34]}
  - name: ARG + SoftMax
    extends: arg
    method.name: softmax
    paper: {volleyball: [62.64, 49.12, 64.76, 91.23], cad: [62.33, 43.61, 63.44, 90.88]}
  - name: ARG + BNN SVI
    extends: arg
    method.name: bnn_svi
    paper: {volleyball: [64.63, 50.10, 58.39, 90.24], cad: [65.31, 52.33, 58.97, 87.23]}
  - name: ARG + DEAR
    extends: arg
    method.name: dear
    paper: {volleyball: [68.43, 55.34, 57.23, 89.72], cad: [67.23, 51.22, 58.76, 85.67]}
  - name: DIN + RPL
    extends: din
    method.name: rpl
    paper: {volleyball: [62.21, 47.76, 58.39, 90.17], cad: [60.23, 43.69, 68.35, 93.22]}
  - name: DIN + SoftMax
    extends: din
    method.name: softmax
    paper: {volleyball: [62.11, 49.67, 57.17, 92.40], cad: [63.59, 50.22, 60.17, 94.00]}
  - name: DIN + BNN SVI
    extends: din
    method.name: bnn_svi
    paper: {volleyball: [66.86, 52.33, 58.66, 89.72], cad: [64.73, 50.23, 59.28, 90.11]}
  - name: DIN + DEAR
    extends: din
    method.name: dear
    paper: {volleyball: [66.90, 51.29, 60.35, 90.13], cad: [68.23, 51.36, 52.18, 89.61]}
  - name: GroupFormer + RPL
    extends: groupformer
    method.name: rpl
    paper: {volleyball: [69.73, 49.78, 54.89, 94.11], cad: [72.45, 53.45, 52.29, 93.22]}
  - name: GroupFormer + SoftMax
    extends: groupformer
    method.name: softmax
    paper: {volleyball: [71.23, 50.10, 51.96, 94.50], cad: [72.25, 60.55, 49.35, 96.27]}
  - name: GroupFormer + BNN SVI
    extends: groupformer
    method.name: bnn_svi
    paper: {volleyball: [73.88, 62.32, 48.66, 93.21], cad: [80.19, 61.27, 47.12, 94.28]}
  - name: GroupFormer + DEAR
    extends: groupformer
    method.name: dear
    paper: {volleyball: [72.23, 52.39, 50.03, 93.33], cad: [75.32, 59.37, 40.25, 92.23]}
  - name: COMPOSER + RPL
    extends: composer
    extends_by_format: {cad: composer-cad, social-cad: composer-cad}
    method.name: rpl
    paper: {volleyball: [73.23, 49.89, 52.34, 90.67], cad: [70.28, 49.77, 51.23, 94.31]}
  - name: COMPOSER + SoftMax
    extends: composer
    extends_by_format: {cad: composer-cad, social-cad: composer-cad}
    method.name: softmax
    paper: {volleyball: [80.21, 52.22, 49.78, 94.61], cad: [78.23, 53.46, 50.30, 96.18]}
  - name: COMPOSER + BNN SVI
    extends: composer
    extends_by_format: {cad: composer-cad, social-cad: composer-cad}
    method.name: bnn_svi
    paper: {volleyball: [83.34, 54.32, 44.63, 93.21], cad: [79.33, 56.78, 48.45, 95.98]}
  - name: COMPOSER + DEAR
    extends: composer
    extends_by_format: {cad: composer-cad, social-cad: composer-cad}
    method.name: dear
    paper: {volleyball: [84.36, 65.79, 41.33, 92.24], cad: [82.24, 64.31, 40.98, 92.30]}
  - name: DFWSGAR + RPL
    extends: dfwsgar
    method.name: rpl
    paper: {volleyball: [69.23, 47.80, 59.34, 90.12]}
  - name: DFWSGAR + SoftMax
    extends: dfwsgar
    method.name: softmax
    paper: {volleyball: [78.62, 53.21, 49.78, 90.02]}
  - name: DFWSGAR + BNN SVI
    extends: dfwsgar
    method.name: bnn_svi
    paper: {volleyball: [82.31, 50.32, 44.96, 89.35]}
  - name: DFWSGAR + DEAR
    extends: dfwsgar
    method.name: dear
    paper: {volleyball: [80.24, 59.74, 44.80, 87.68]}
  - name: OSGAR
    extends: paper
    paper: {volleyball: [89.21, 72.81, 32.63, 92.35], cad: [87.62, 73.64, 34.19, 94.44]}
