FROM node:24-slim
WORKDIR /app
RUN npm install --save-exact @aws-sdk/client-dynamodb@3.1189.0
COPY *.mjs ./
USER node
